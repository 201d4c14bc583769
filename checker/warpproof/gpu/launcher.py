"""Runs the launches of a plan, in a process of its own: `python launcher.py PLAN.json`. It prints one line of JSON.

It needs only NVIDIA's driver, so that compute-sanitizer sees no allocation or kernel but the claim's.
"""

import ctypes
import json
import re
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

_PTX_BEHIND_CUDA = 4  # CUDA 13.n reads PTX 9.n
_JIT_LINE_INFO, _MAX_DYNAMIC_SHARED_BYTES = 13, 8
_CHUNK = 1 << 24
_MAX_CHECKED_BYTES = 1 << 28


class Refused(Exception):
    pass


class _Driver:
    def __init__(self) -> None:
        self._library, context, version = ctypes.CDLL("libcuda.so.1"), c_void_p(), c_int()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuDriverGetVersion", byref(version))
        self._newest_ptx = version.value // 1000 - _PTX_BEHIND_CUDA, version.value % 1000 // 10

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self._library, name)(*arguments):
            said = c_char_p()
            self._library.cuGetErrorName(status, byref(said))
            raise Refused(f"{name}: {(said.value or b'error').decode()}")

    def write(self, address: int, data: bytes) -> None:
        self.call("cuMemcpyHtoD_v2", c_uint64(address), data, c_size_t(len(data)))

    def read(self, address: int, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", data, c_uint64(address), c_size_t(size))
        return data.raw

    def allocated(self, buffer: dict[str, Any]) -> int:
        size, start = buffer["size"], c_uint64()
        skew = buffer["skew"] or (0 if size else 256)
        self.call("cuMemAlloc_v2", byref(start), c_size_t(skew + size))
        address, fill = start.value + skew, bytes.fromhex(buffer["fill"] or "")
        if len(set(fill)) == 1:
            self.call("cuMemsetD8_v2", c_uint64(address), fill[0], c_size_t(size))
        else:
            for offset in range(0, size if fill else 0, _CHUNK):
                self.write(address + offset, fill * (min(_CHUNK, size - offset) // len(fill)))
        for offset, element in buffer["elements"]:
            self.write(address + offset, bytes.fromhex(element))
        return address

    def function(self, ptx: str, entry: str) -> c_void_p:
        def readable(line: re.Match[str]) -> str:
            return ".version {}.{}".format(*min((int(line[1]), int(line[2])), self._newest_ptx))

        text, module, found = re.sub(r"(?m)^\.version (\d+)\.(\d+)", readable, ptx), c_void_p(), c_void_p()
        self.call("cuModuleLoadDataEx", byref(module), text.encode(), 1, (c_int * 1)(_JIT_LINE_INFO), (c_void_p * 1)(1))
        self.call("cuModuleGetFunction", byref(found), module, entry.encode())
        return found

    def launch(self, function: c_void_p, launch: dict[str, Any], addresses: list[int]) -> None:
        parameters = list(map(bytearray.fromhex, launch["parameters"]))
        for place, offset, buffer in launch["pointers"]:
            address = int.from_bytes(parameters[place][offset : offset + 8], "little") + addresses[buffer]
            parameters[place][offset : offset + 8] = (address % 2**64).to_bytes(8, "little")
        sizes = [*launch["grid"], *launch["block"], launch["shared_bytes"]]
        if not all(0 <= size < 1 << 31 for size in sizes):
            raise Refused("a size of the launch does not fit an int")
        held = [ctypes.create_string_buffer(bytes(each)) for each in parameters]
        passed = (c_void_p * len(held))(*map(ctypes.addressof, held))
        self.call("cuFuncSetAttribute", function, _MAX_DYNAMIC_SHARED_BYTES, launch["shared_bytes"])
        self.call("cuLaunchKernel", function, *map(c_uint, sizes), None, passed, None)
        self.call("cuCtxSynchronize")


def run(plan: dict[str, Any]) -> dict[str, Any]:
    """With "unable" if it could not start, "fault" if a launch failed, and else the values that were read."""
    try:
        driver = _Driver()
        addresses = list(map(driver.allocated, plan["buffers"]))
        functions = [driver.function(launch["ptx"], launch["entry"]) for launch in plan["launches"]]
    except (OSError, Refused) as error:
        return {"unable": str(error)}
    values = []
    try:
        for function, launch in zip(functions, plan["launches"], strict=True):
            driver.launch(function, launch, addresses)
            for buffer in launch["written"]:  # initcheck reports a copy of what was never written
                driver.read(addresses[buffer], min(plan["buffers"][buffer]["size"], _MAX_CHECKED_BYTES))
            values += [
                int.from_bytes(driver.read(addresses[b] + at, size), "little") for b, at, size in launch["reads"]
            ]
    except Refused as error:
        return {"fault": str(error)}
    return {"values": values}


if __name__ == "__main__":
    print("\n" + json.dumps(run(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))))

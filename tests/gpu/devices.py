import ctypes
import itertools
import subprocess
from pathlib import Path

import numpy as np

from warpproof.frontends.ptx.compiler import CompileError


class HostModule:
    def __init__(self, library):
        self.library = ctypes.CDLL(str(library))

    def wait(self):
        pass

    def launch(self, kernel, blocks, threads, *arguments):
        passed = [item.copy() if isinstance(item, np.ndarray) else item for item in arguments]
        words = [item.ctypes.data if isinstance(item, np.ndarray) else int(item) for item in passed]
        self.library.launch(getattr(self.library, kernel), blocks, threads[0], (ctypes.c_uint64 * 4)(*words))
        return [item for item in passed if isinstance(item, np.ndarray)]


class HostDevice:
    """Stands in for a GPU in tests, so that the generated kernels run where there is none."""

    sm = 90

    def __init__(self, folder):
        self.tools = {"gpu": "g++"}
        self.libraries = (folder / f"module{number}.so" for number in itertools.count())

    def load(self, source, name, options):
        library, shim = next(self.libraries), Path(__file__).with_name("host_cuda.h")
        flags = ["-std=c++20", "-O0", "-w", "-shared", "-fPIC", "-ffp-contract=off", "-include", shim]
        done = subprocess.run(
            ["g++", *flags, "-xc++", "-", "-o", library], input=source, text=True, capture_output=True
        )
        if done.returncode:
            raise CompileError(name, done.stderr)
        return HostModule(library)

"""One compile by NVRTC, as a script that needs only the standard library.

`nvrtc_process.py LIBRARY SOURCE NAME OUTPUT FLAG...` prints the log, and writes the PTX if there is any.
With only the library, it prints the version. It is a process of its own so that it can be killed, so that deeply nested
code overflows no stack of ours, and so that another NVRTC that the caller has loaded, as PyTorch does, is not used.
"""

import ctypes
import glob
import os
import sys

_LIST_HEADERS = "-Xcudafe=-H"
_INVALID_OPTION = 5


def _fetch(library: ctypes.CDLL, program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    library[f"nvrtcGet{what}Size"](program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value + 1)
    library[f"nvrtcGet{what}"](program, buffer)
    return buffer.value


def _compile_listing_headers(library: ctypes.CDLL, source: str, name: str, output: str, *flags: str) -> None:
    """NVRTC's front end lists on standard error the headers that it reads. No manual promises that flag."""
    if listing := os.environ.get("CC_PRINT_HEADERS_FILE"):
        with open(listing, "wb") as file:
            os.dup2(file.fileno(), sys.stderr.fileno())
        if _compile(library, source, name, output, _LIST_HEADERS, *flags):
            return
    _compile(library, source, name, output, *flags)


def _compile(library: ctypes.CDLL, source: str, name: str, output: str, *flags: str) -> bool:
    """False if it does not know the flag that lists headers."""
    program, words = ctypes.c_void_p(), (ctypes.c_char_p * len(flags))(*map(os.fsencode, flags))
    with open(source, "rb") as file:
        status = library.nvrtcCreateProgram(ctypes.byref(program), file.read(), os.fsencode(name), 0, None, None)
    status = status or library.nvrtcCompileProgram(program, len(flags), words)
    log = _fetch(library, program, "ProgramLog")
    if status == _INVALID_OPTION and _LIST_HEADERS in flags:
        return False
    if status:
        library.nvrtcGetErrorString.restype = ctypes.c_char_p
        log = log or b"error: " + library.nvrtcGetErrorString(status)
    else:
        with open(output, "wb") as ptx:
            ptx.write(_fetch(library, program, "PTX"))
    sys.stdout.buffer.write(log)
    return True


def _load_builtins(folder: str) -> None:
    """NVRTC opens this library by name, and the wheel of 13.0 does not look in its own folder."""
    for path in glob.glob(os.path.join(glob.escape(folder), "libnvrtc-builtins.so.*")) if folder else []:
        ctypes.CDLL(path)


def _print_version(library: ctypes.CDLL) -> None:
    major, minor = ctypes.c_int(), ctypes.c_int()
    library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    print(f"{major.value}.{minor.value}")


if __name__ == "__main__":
    if sys.argv[2:]:
        _load_builtins(os.path.dirname(sys.argv[1]))
        _compile_listing_headers(ctypes.CDLL(sys.argv[1]), *sys.argv[2:])
    else:
        _print_version(ctypes.CDLL(sys.argv[1]))

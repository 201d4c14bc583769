"""A script: has LLVM read and verify bitcode or text of any version, and print it in the one form that we parse.

It runs in a process of its own, since LLVM may abort on a damaged file. Usage: reader.py INPUT OUTPUT
"""

import sys
from pathlib import Path

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def main(source: str, output: str) -> int:
    from llvmlite import binding

    data = Path(source).read_bytes()
    try:
        module = binding.parse_bitcode(data) if data.startswith(_BITCODE) else binding.parse_assembly(data.decode())
        module.verify()
    except (RuntimeError, UnicodeDecodeError) as error:
        print(error, file=sys.stderr)
        return 1
    module.name = ""  # a path, which need not be UTF-8
    Path(output).write_text(str(module), "utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

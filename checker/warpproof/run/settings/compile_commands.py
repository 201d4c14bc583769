"""A file's flags, from the `compile_commands.json` that CMake and other build tools write."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from warpproof.core.compiler_flags import WITH_VALUE, architecture_in, one_word
from warpproof.core.errors import UsageError
from warpproof.run.settings.layers import Layer

FILE_NAME = "compile_commands.json"
MAX_RESPONSE_FILES = 100
_GPU_SUFFIXES = (".cu", ".hip")
_RESPONSE_FILE = ("--options-file", "-optf")
_ALSO_WITH_VALUE = re.compile(
    r"-[oxtL]|-M[FTQ]|--?std|-iquote|-X(fatbin|linker|nvlink|archive)|--?(threads|maxrregcount|rdc|cudart)|--?Werror"
)
# These bear on what the code computes. Where a compiler does not know one, its refusal is the right answer.
_PASSED_ON = re.compile(
    r"-isystem=.*|-include=.*|--?use_fast_math|--(ftz|fmad|prec-div|prec-sqrt)=.*|-m32"
    r"|-f(no-)?((un)?signed-char|wrapv|short-(enums|wchar)|pack-struct.*|fast-math|fp-contract=.*|gpu-flush-denormals.*)"
)
_WITHOUT_EFFECT = re.compile(
    r"-[cgGSEw]|-[oxtL]=.*|-M.*|-O(?!fast).*|-W(?!p,).*|-g\w.*|-dc|-m64|-pipe|-pthread|-pedantic|-f(PI[CE]|pi[ce]|visibility.*)"
    r"|-X(ptxas|fatbin|linker|nvlink|archive|cudafe)=.*|-(code|ccbin|diag-suppress)=.*|-fdiagnostics.*|-fcolor.*"
    r"|--?(forward-unknown-.*|lineinfo|generate-line-info|expt-.*|extended-lambda|compile|debug|device-debug)"
    r"|--?(threads|maxrregcount|rdc|relocatable-device-code|cudart|Werror|default-stream)=.*"
)


class Entry(msgspec.Struct, frozen=True):
    directory: str
    file: str
    arguments: tuple[str, ...] = ()
    command: str = ""


def _expanded(words: Sequence[str], folder: Path) -> Iterator[str]:
    """With the contents of each response file in its place."""
    pending, read = list(reversed(words)), 0
    while pending:
        name, _, attached = (word := pending.pop()).partition("=")
        if not word.startswith("@") and name not in _RESPONSE_FILE:
            yield word
            continue
        file = word[1:] if word.startswith("@") else attached or (pending.pop() if pending else "")
        if (read := read + 1) > MAX_RESPONSE_FILES:
            raise ValueError(f"{file} names itself, or there are over {MAX_RESPONSE_FILES} response files")
        pending += reversed(shlex.split((folder / file).read_text("utf-8-sig")))


def _flags(words: Iterator[str]) -> Iterator[str]:
    """Each as one word. nvcc hands those for the host compiler to the preprocessor of device code too."""
    for word in words:
        if _ALSO_WITH_VALUE.fullmatch(word):
            word = f"{word}={next(words, '')}"
        word = re.sub(r"^-isystem(?=[^=])", "-isystem=", re.sub(r"^-iquote=?", "-I", word))
        flag = one_word(word, words) if word.partition("=")[0] in WITH_VALUE else word
        if flag.startswith("-Xcompiler="):
            inner = _flags(iter(re.split("[, ]+", flag.removeprefix("-Xcompiler="))))
            yield from (each if each[1] in "DUIi" else f"-Xcompiler={each}" for each in inner)
        elif flag.startswith("-") and len(flag) > 1:
            yield flag.replace("--cuda-gpu-arch=", "-arch=")


def _layer(entry: Entry, folder: Path) -> tuple[Layer, list[str]]:
    """And the flags that are left out though they might matter."""
    includes, flags, archs, left_out = [], [], [], []
    macros: dict[str, str] = {}  # the last -D or -U of each
    for flag in _flags(_expanded((entry.arguments or shlex.split(entry.command))[1:], folder)):
        plain = flag.removeprefix("-Xcompiler=")
        if flag.startswith("-I"):
            includes.append(flag[2:])
        elif macro := re.match(r"-[DU](\w+)", flag):
            macros[macro[1]] = flag
        elif standard := re.fullmatch(r"--?std=(?:c|gnu)\+\+(\w\w)", flag):
            is_too_old = standard[1] in ("98", "03", "0x", "11", "1y", "14")
            flags.append(f"-std=c++{17 if is_too_old else standard[1]}")
            left_out += [flag] * is_too_old
        elif re.fullmatch(r"-arch=(native|all.*)", flag):
            left_out.append(flag)
        elif arch := architecture_in(flag):
            archs.append(arch)
        elif _PASSED_ON.fullmatch(plain):
            flags.append(flag)
        elif not _WITHOUT_EFFECT.fullmatch(plain):
            left_out.append(flag)
    layer = Layer(
        includes=tuple(includes),
        defines=tuple(flag[2:] for flag in macros.values() if flag.startswith("-D")),
        flags=(*flags, *(flag for flag in macros.values() if flag.startswith("-U"))),
        architectures=tuple(archs),
    )
    return layer.normalised().relative_to(folder), left_out


class Database:
    def __init__(self, place: Path) -> None:
        """`place` is the file, or its folder. Raises `UsageError`."""
        self._path = place / FILE_NAME if place.is_dir() else place
        try:
            entries = msgspec.json.decode(self._path.read_text("utf-8-sig"), type=list[Entry])
        except OSError as error:
            hint = "CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
            raise UsageError(f"{self._path}: {error.strerror}; {hint}") from None
        except UnicodeDecodeError:
            raise UsageError(f"{self._path}: JSON is written in UTF-8; save it as that") from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise UsageError(f"{self._path} is no compilation database: {error}") from None
        if not entries or not all(each.arguments or each.command for each in entries):
            raise UsageError(f"{self._path}: it has no entries, or one with neither `arguments` nor `command`")
        self._entries = [(Path(os.path.realpath(self._folder(each) / each.file)), each) for each in entries]

    def _folder(self, entry: Entry) -> Path:
        return self._path.absolute().parent / entry.directory

    def _read(self, entry: Entry) -> tuple[Layer, list[str]]:
        try:
            return _layer(entry, self._folder(entry))
        except (OSError, ValueError) as error:
            raise UsageError(f"{self._path}: the command for {entry.file}: {error}") from None

    def layer_for(self, path: Path) -> tuple[Layer, list[str]]:
        """And notes. A file that is not listed, as a header never is, takes the flags of the likeliest that is."""
        real = path.resolve()
        wants_gpu = real.suffix not in (".cpp", ".cc", ".cxx")

        def likeness(listed: Path) -> tuple[bool, bool, bool, int]:
            shared = len(Path(os.path.commonpath([real, listed])).parts)
            return listed == real, (listed.suffix in _GPU_SUFFIXES) == wants_gpu, listed.stem == real.stem, shared

        listed, entry = max(self._entries, key=lambda each: likeness(each[0]))
        layer, left_out = self._read(entry)
        notes = [] if listed == real else [f"{path}: not in {self._path}, so it takes the flags of {entry.file}"]
        if any(self._read(other)[0] != layer for file, other in self._entries if file == listed):
            notes.append(f"{self._path} compiles {entry.file} in several ways; the first is taken")
        if left_out:
            notes.append(f"{self._path}: flags of {entry.file} that are left out: {shlex.join(left_out)}")
        return layer, notes

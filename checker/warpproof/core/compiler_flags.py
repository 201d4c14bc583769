"""nvcc's spellings of the flags that warpproof has to understand, and not just pass on."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

Family = Literal["cuda", "hip", "sycl", "host"]
_FAMILIES: dict[Family, str] = {
    "cuda": r"sm_\d{2,3}[af]?",
    "hip": r"gfx(9|1\d)\d[\da-f]",
    "sycl": "sycl(16|32)",
    "host": "host",
}
BY_NVCC = "nvcc in the place of NVRTC, since "  # how a note among a result's trusts begins
ARCHITECTURE = re.compile("|".join(_FAMILIES.values()))
ARCHITECTURE_EXAMPLES = "sm_90, sm_90a, sm_100f, gfx90a, gfx1100, sycl16, sycl32 or host"
# Each flag that takes a value, in each of its spellings, and how warpproof writes it before the value.
WITH_VALUE = {
    spelling: written
    for written, spellings in {
        "-arch=": ("-arch", "--gpu-architecture"),
        "-gencode=": ("-gencode", "--generate-code"),
        "-code=": ("-code", "--gpu-code"),
        "-I": ("-I", "--include-path"),
        "-isystem=": ("-isystem", "--system-include"),
        "-include=": ("-include", "--pre-include"),
        "-D": ("-D", "--define-macro"),
        "-U": ("-U", "--undefine-macro"),
        "-O": ("-O", "--optimize"),
        "-Xcompiler=": ("-Xcompiler", "--compiler-options"),
        "-Xptxas=": ("-Xptxas", "--ptxas-options"),
        "-Xcudafe=": ("-Xcudafe",),
        "-ccbin=": ("-ccbin", "--compiler-bindir"),
        "-diag-suppress=": ("-diag-suppress", "--diag-suppress"),
        "--ftz=": ("-ftz", "--ftz"),
        "--fmad=": ("-fmad", "--fmad"),
        "--prec-div=": ("-prec-div", "--prec-div"),
        "--prec-sqrt=": ("-prec-sqrt", "--prec-sqrt"),
    }.items()
    for spelling in spellings
}
_SETS_ARCH_MACRO = re.compile(r"(?:^|[=, ])-[DU]\s*(__CUDA_ARCH\w*)")


def family_of(arch: str) -> Family:
    return next(family for family, pattern in _FAMILIES.items() if re.fullmatch(pattern, arch))


def one_word(flag: str, following: Iterator[str]) -> str:
    """A flag together with its value, which may be the next word."""
    name, *attached = re.split("[= ]", flag, maxsplit=1)
    if name not in WITH_VALUE:
        return flag
    value = attached[0] if attached else next(following, "")
    if not value:
        raise ValueError(f"{name} needs a value")
    return WITH_VALUE[name] + value


def architecture_in(flag: str) -> str | None:
    """The one that this flag compiles for. `-code` only picks what PTX is assembled for, and gives None."""
    found = re.fullmatch(r"(?:-arch|--offload-arch)=(.*)|-gencode=(?:.*,)?arch=([^,]*).*", flag)
    if found is None:
        return None
    arch = (found[1] or found[2] or "").replace("compute_", "sm_")
    if not ARCHITECTURE.fullmatch(arch):
        raise ValueError(f"{flag}: name one architecture, as in --arch sm_90")
    return arch


def split_flags(flags: Iterable[str]) -> tuple[list[str], tuple[str, ...]]:
    """The architectures that the flags name, and the other flags, each as one word."""
    words = iter(flags)
    joined = [one_word(flag, words) for flag in words]
    others = tuple(flag for flag in joined if not architecture_in(flag) and not flag.startswith("-code="))
    return list(dict.fromkeys(filter(None, map(architecture_in, joined)))), others


def refuse_architecture_macros(flags: Iterable[str]) -> None:
    for flag in flags:
        if found := _SETS_ARCH_MACRO.search(flag):
            raise ValueError(f"{found[1]} is the compiler's to define; choose the architecture with --arch or arch=")

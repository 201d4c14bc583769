"""The C library's functions, as a module declares them without a body."""

from warpproof.core.errors import Unsupported
from warpproof.frontends.llvm.decoding import intrinsics
from warpproof.frontends.llvm.decoding.builder import Leaves
from warpproof.frontends.llvm.decoding.frame import Decoder, Frame
from warpproof.frontends.llvm.parsing.syntax import Statement

# Those whose results IEEE 754 fixes. The rounding mode is the default, since a call that changes it has no model.
EXACT = {
    **{name: f"llvm.{name}" for name in ("fabs", "copysign", "floor", "ceil", "trunc", "round", "rint", "nearbyint")},
    **{"fma": "llvm.fma", "fmin": "llvm.minnum", "fmax": "llvm.maxnum"},
}
_OUTPUT = ("printf", "fprintf", "puts", "fputs", "putchar", "fputc", "fwrite", "fflush")


def _throw(call: Statement, frame: Frame) -> Leaves:
    raise Unsupported("an exception is thrown, and there is no model of those")


_MATHS = {
    **{name: intrinsics.operation(operation) for name, operation in {**EXACT, "sqrt": "llvm.sqrt"}.items()},
    **{name: intrinsics.elementary(name) for name in intrinsics.ELEMENTARY},
}
_DECODERS: dict[str, Decoder] = {
    **{name + suffix: decoder for name, decoder in _MATHS.items() for suffix in ("", "f")},
    **dict.fromkeys(("memcmp", "bcmp"), intrinsics.compare_memory),
    **dict.fromkeys(_OUTPUT, intrinsics.unpredictable("the result of printing")),
    "abort": intrinsics.failure("abort() is called"),
    "_ZSt9terminatev": intrinsics.failure("std::terminate() is called"),
    "_ZSt21__glibcxx_assert_failPKciS0_S0_": intrinsics.failure("an assertion of the standard library fails"),
    "__cxa_allocate_exception": _throw,
}


def function(name: str) -> Decoder | None:
    return _throw if name.startswith("_ZSt") and "__throw_" in name else _DECODERS.get(name)

"""Dr.Jit's device-side `common.h`."""

from gpuspec.drjit.division import Divisor, div_rem, make_divisor, mulhi

__all__ = ["Divisor", "div_rem", "make_divisor", "mulhi"]

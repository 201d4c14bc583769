"""References for the narrow float formats, with explicit rounding and saturation."""

from gpuspec.formats.narrow import Narrow, decode, e2m1, e2m3, e3m2, e4m3, e5m2, encode, round_to_tf32, ue8m0

__all__ = ["Narrow", "decode", "e2m1", "e2m3", "e3m2", "e4m3", "e5m2", "encode", "round_to_tf32", "ue8m0"]

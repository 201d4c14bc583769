"""Multiplication and division, lifted to the integers.

`cases` splits on the bit-level control (shift counts, leading zeros) until only arithmetic is left. `lifter` turns
that into polynomials over integer atoms, `branch` keeps what is known of them, and `linear` refutes inequalities
by multiplying them in pairs and treating each monomial as a fresh real. Samples only ever suggest what to try.
"""

from warpproof.prover.lifting.cases import exclude_by_lifting, has_control, is_arithmetic
from warpproof.prover.lifting.linear import LinearProver

__all__ = ["LinearProver", "exclude_by_lifting", "has_control", "is_arithmetic"]

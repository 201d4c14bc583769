"""Test your own kernels: inputs that favour the edges, and a bit-exact comparison with an oracle."""

from warpproof.testing.claims import assert_holds, claims_in
from warpproof.testing.comparison import assert_matches
from warpproof.testing.strategies import arrays, bit_patterns, edge_values, member_masks, ties, values, warps

__all__ = [
    "arrays",
    "assert_holds",
    "assert_matches",
    "bit_patterns",
    "claims_in",
    "edge_values",
    "member_masks",
    "ties",
    "values",
    "warps",
]

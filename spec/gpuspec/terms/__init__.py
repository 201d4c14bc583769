"""Untyped terms: what the typed values of `gpuspec` are made of, and what the prover works on."""

from gpuspec.terms import build, rewrites
from gpuspec.terms.factory import FALSE, TRUE, const, make
from gpuspec.terms.node import Op, Rounding, Symbol, SymbolKind, Term
from gpuspec.terms.operators import OPERATORS, Trait, in_family, with_traits
from gpuspec.terms.sorts import BF16, BOOL, F16, F32, F64, INT, Sort, bits, floating
from gpuspec.terms.walk import evaluate, postorder, rebuild, substitute, transform, variables, without_macros

__all__ = [
    "BF16", "BOOL", "F16", "F32", "F64", "FALSE", "INT", "OPERATORS", "TRUE",
    "Op", "Rounding", "Sort", "Symbol", "SymbolKind", "Term", "Trait",
    "bits", "build", "const", "evaluate", "floating", "in_family", "make", "postorder", "rebuild", "rewrites",
    "substitute", "transform", "variables", "with_traits", "without_macros",
]  # fmt: skip

"""Operands for the cases of rewrites, and the three things that each case must show."""

from gpuspec.terms import BOOL, Op, bits, const, floating
from spec.terms.brute_force import assert_equivalent, raw
from spec.terms.random_terms import variable

WORD, SMALL_FLOAT = bits(4), floating(3, 3)
a, b, n = (variable(name, WORD) for name in "abn")
p, q, r = (variable(name, BOOL) for name in "pqr")
x, y = variable("x", SMALL_FLOAT), variable("y", SMALL_FLOAT)
_TESTS = (Op.EQ, Op.ULT, Op.SLT, Op.FLT, Op.FLE, Op.FEQ, Op.IS_NAN)


def node(op, first, *rest):
    """An operation as written, whose sort follows from its operands. An int is a constant like its neighbour."""
    args = [first, *rest]
    like = next(arg.sort for arg in args[op is Op.ITE :] + [a] if hasattr(arg, "sort"))
    args = [arg if hasattr(arg, "sort") else const(like, arg) for arg in args]
    return raw(op, BOOL if op in _TESTS else like, *args)


def registered(table):
    return [(rule, op) for op, rules in table.items() for rule in rules]


def label(value):
    return getattr(value, "__name__", None) or value.name


def check_case(rule, op, cases):
    """`cases` gives, for an operation, terms on which the rule fires and terms that it must leave alone."""
    assert rule.__name__ in cases, "every rewrite needs a case"
    firing, near_misses = ([t for t in terms if t.op is op] for terms in cases[rule.__name__](op))
    assert firing
    assert near_misses
    for term in firing:
        result = rule(term, *term.args)
        assert result is not None, term
        assert result is not term
        assert_equivalent([term], [result])
    for term in near_misses:
        assert rule(term, *term.args) is None, term

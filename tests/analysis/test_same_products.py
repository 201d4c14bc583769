import pytest

from gpuspec.ptx.dot_products import FusedDot
from gpuspec.terms import BF16, F16, TRUE, Symbol, bits, const
from gpuspec.terms import build as T
from warpproof.analysis.products import Products
from warpproof.core.errors import Unsupported


def test_a_sum_is_one_only_in_its_own_format():
    a, b = (T.var(Symbol(name), bits(16)) for name in "ab")
    total = T.macro(FusedDot(F16, F16), const(bits(16), 0), a, b)
    assert Products().same(total, F16, total, F16) is TRUE
    with pytest.raises(Unsupported, match="no plain sum"):
        Products().same(total, BF16, total, F16)

"""Every integer, bit and comparison form against plain Python, written bit by bit as the manual has it."""

import operator
import random
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuspec import ptx
from gpuspec.evaluator import storage
from gpuspec.ptx.opcodes import TYPES

EDGES = [
    (sign << power) + step for power in (0, 7, 8, 15, 16, 23, 24, 31, 32, 63) for sign in (1, -1) for step in (-1, 0)
]
WORDS = st.sampled_from(EDGES) | st.integers(-3, 70) | st.binary(min_size=8, max_size=8).map(int.from_bytes)
RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
RELATIONS |= {"lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge}
LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


def field(value, low, width, signed=False):
    part = value >> low & (1 << width) - 1
    return part - (part >> width - 1 << width) if signed and width else part


def clamp(value, width, signed):
    return max(min(value, (1 << width - signed) - 1), -(1 << width - 1) if signed else 0)


def join(parts, width):
    return sum(field(int(part), 0, width) << width * i for i, part in enumerate(parts))


class Form:
    def __init__(self, instruction):
        self.name, *self.words = instruction.opcode.split(".")
        self.types = [TYPES[word] for word in self.words if word in TYPES]
        self.width, self.signed = self.types[-1].width, self.types[-1].signed

    def __contains__(self, word):
        return word in self.words

    def pick(self, table):
        return next((table[word] for word in self.words if word in table), None)

    def each(self, function, a, b):
        parts = [
            [field(x, self.width * i, self.width, self.signed) for x in (a, b)] for i in range(self.types[0].count)
        ]
        return join([function(*pair) for pair in parts], self.width)


def add(f, a, b, carry=0):
    if "cc" in f or f.name.endswith("c"):
        a, b = field(a, 0, f.width), field(b, 0, f.width)
        total = a - b - carry if f.name.startswith("sub") else a + b + carry
        return (total, total >> f.width != 0) if "cc" in f else total
    combine = operator.sub if f.name == "sub" else operator.add
    if "sat" in f:
        return clamp(combine(a, b), 32, True)
    return combine(a, b) if "wide" in f else f.each(combine, a, b)


def mul(f, a, b):
    if f.name.endswith("24"):
        return field(a, 0, 24, f.signed) * field(b, 0, 24, f.signed) >> 16 * ("hi" in f)
    return a * b >> f.width * ("hi" in f)


def div(f, a, b):
    if b == 0:
        return None
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return quotient if f.name == "div" else a - quotient * b


def extreme(f, a, b):
    pick = min if f.name == "min" else max
    return f.each(lambda x, y: max(pick(x, y), 0) if "relu" in f else pick(x, y), a, b)


def dot(f, a, b, c):
    count = int(f.name[2])
    left = [field(a, 32 // count * i, 32 // count, f.types[0].signed) for i in range(count)]
    return c + sum(x * field(b, 8 * (i + 2 * ("hi" in f)), 8, f.signed) for i, x in enumerate(left))


def lop3(f, a, b, c, table, q=None):
    d = join([table >> (4 * field(a, i, 1) + 2 * field(b, i, 1) + field(c, i, 1)) for i in range(32)], 1)
    return d if q is None else (d, f.pick(LOGIC)(d != 0, q))


def count_of(f, n):
    return n % 32 if "wrap" in f else min(n, 32)


def bfind(f, a):
    top = (~a if a < 0 else a).bit_length() - 1
    return f.width - 1 - top if "shiftamt" in f and top >= 0 else top


def fns(f, mask, base, offset):
    if base > 31 or offset == -(2**31):
        return None
    visited = range(base, 32) if offset > 0 else range(base, -1, -1) if offset else [base]
    found = [position for position in visited if mask >> position & 1][max(abs(offset), 1) - 1 :]
    return found[0] if found else -1


def bfe(f, a, position, length):
    if f.width == 64 and max(position, length) > 255:
        return None
    position, length = position % 256, length % 256
    fill = f.signed and length and a >> min(position + length - 1, f.width - 1)
    return join([a >> position + i if i < length and position + i < f.width else fill for i in range(f.width)], 1)


def bfi(f, a, b, position, length):
    if f.width == 64 and max(position, length) > 255:
        return None
    position, length = position % 256, length % 256
    return join([a >> i - position if 0 <= i - position < length else b >> i for i in range(f.width)], 1)


def prmt(f, a, b, c):
    rows = {
        "f4e": "3210 4321 5432 6543", "b4e": "5670 6701 7012 0123", "rc8": "0000 1111 2222 3333",
        "ecl": "3210 3211 3222 3333", "ecr": "0000 1110 2210 3210", "rc16": "1010 3232 1010 3232",
    }  # fmt: skip
    c = int(f.pick(rows).split()[c % 4], 16) if f.pick(rows) else c
    source = (b << 32 | a).to_bytes(8, "little")
    return join([source[n] if n < 8 else -(source[n - 8] >> 7) for n in [field(c, 4 * i, 4) for i in range(4)]], 8)


def setp(f, a, b, c=None):
    truth = f.pick(RELATIONS)(a, b)
    return tuple(t if c is None else f.pick(LOGIC)(t, c) for t in (truth, not truth))


def cvt(f, a, b=None, c=0):
    width, signed = f.types[0].width, f.types[0].signed
    if "pack" in f:
        return c << 2 * width | join([clamp(b, width, signed), clamp(a, width, signed)], width)
    return clamp(a, width, signed) if "sat" in f else field(a, 0, width, signed)


def video(f, a, b, c):
    operations = {
        "vadd": operator.add, "vsub": operator.sub, "vmin": min, "vmax": max, "vset": f.pick(RELATIONS),
        "vabsdiff": lambda x, y: abs(x - y), "vavrg": lambda x, y: (x + y + (x + y >= 0)) >> 1,
    }  # fmt: skip
    width = 32 // int(f.name[-1])
    pairs = [(field(a, i, width, f.types[-2].signed), field(b, i, width, f.signed)) for i in range(0, 32, width)]
    parts = [operations[f.name[:-1]](*pair) for pair in pairs]
    if "add" in f:
        return c + sum(parts)
    return join([clamp(part, width, f.types[0].signed) if "sat" in f else part for part in parts], width)


REFERENCES = {
    **dict.fromkeys(("add", "sub", "addc", "subc"), add),
    **dict.fromkeys(("mul", "mul24"), mul),
    **dict.fromkeys(("mad", "mad24", "madc"), lambda f, a, b, *rest: add(f, mul(f, a, b), *rest)),
    **dict.fromkeys(("div", "rem"), div),
    **dict.fromkeys(("min", "max"), extreme),
    **dict.fromkeys(("dp2a", "dp4a"), dot),
    **dict.fromkeys(LOGIC, lambda f, a, b: LOGIC[f.name](a, b)),
    **{f"v{name}{n}": video for name in ("add", "sub", "min", "max", "set", "absdiff", "avrg") for n in (2, 4)},
    **{function.__name__: function for function in (lop3, bfind, fns, bfe, bfi, prmt, setp, cvt)},
    "sad": lambda f, a, b, c: c + abs(a - b),
    "neg": lambda f, a: -a,
    "abs": lambda f, a: abs(a),
    "not": lambda f, a: -1 - a,
    "cnot": lambda f, a: a == 0,
    "shl": lambda f, a, n: a << min(n, 64),
    "shr": lambda f, a, n: a >> n,
    "shf": lambda f, a, b, n: (b << 32 | a) >> (32 - count_of(f, n) if "l" in f else count_of(f, n)),
    "popc": lambda f, a: bin(a).count("1"),
    "clz": lambda f, a: f.width - a.bit_length(),
    "brev": lambda f, a: join([a >> i for i in reversed(range(f.width))], 1),
    "szext": lambda f, a, n: field(a, 0, count_of(f, n), f.signed),
    "bmsk": lambda f, a, n: (1 << count_of(f, n)) - 1 << count_of(f, a),
    "set": lambda f, *operands: -setp(f, *operands)[0],
    "selp": lambda f, a, b, c: a if c else b,
    "slct": lambda f, a, b, c: a if c >= 0 else b,
}

FORMS = defaultdict(list)
for instruction in ptx.forms():
    if all(
        TYPES[name].element[0] in "usbp" and name[1] not in "ef"
        for name in instruction.source_types + instruction.result_types
    ):
        FORMS[instruction.opcode.partition(".")[0]].append(instruction)


def expected(instruction, raw):
    kinds = [TYPES[name] for name in instruction.source_types]
    values = [field(x, 0, kind.sort.width, kind.signed) for x, kind in zip(raw, kinds, strict=True)]
    form = Form(instruction)
    results = REFERENCES[form.name](form, *values)
    widths = [32 if sort.width == 8 else sort.width for sort in instruction.results]
    results = results if isinstance(results, tuple) else (results,)
    return tuple(None if x is None else field(int(x), 0, width) for x, width in zip(results, widths, strict=True))


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("name", FORMS)
def test_arrays_against_plain_python(name):
    rng = random.Random(name)
    for instruction in FORMS[name]:
        rows = [
            [
                rng.choice([rng.choice(EDGES), rng.randrange(-3, 70), rng.getrandbits(64)]) & sort.mask
                for sort in instruction.sources
            ]
            for _ in range(40 + 1000 // len(FORMS[name]))
        ]
        columns = [
            np.array(column, storage(sort))
            for column, sort in zip(zip(*rows, strict=True), instruction.sources, strict=True)
        ]
        results = as_tuple(ptx.evaluate(instruction.opcode, *columns, masked=True))
        got = list(zip(*[result.tolist() for result in results], strict=True))
        assert got == [expected(instruction, row) for row in rows], instruction.opcode


@settings(max_examples=600)
@given(st.sampled_from(list(FORMS)).flatmap(lambda name: st.sampled_from(FORMS[name])), st.tuples(*[WORDS] * 5))
def test_constants_against_plain_python(instruction, words):
    """Constant operands take other paths through the definitions."""
    row = [word & sort.mask for word, sort in zip(words, instruction.sources, strict=False)]
    results = as_tuple(ptx.evaluate(instruction.opcode, *row, masked=True))
    assert tuple(None if x is np.ma.masked else x for x in results) == expected(instruction, row)


def test_lop3_with_each_constant_table():
    columns = [np.array([column], np.uint32) for column in (0xF0, 0xCC, 0xAA)]
    assert [int(ptx.evaluate("lop3.b32", *columns, table)[0]) & 0xFF for table in range(256)] == list(range(256))


def test_every_reference_is_used():
    assert set(FORMS) == set(REFERENCES)

"""Seeded random claims about dividers and about sums inside a register, right and subtly wrong."""

from functools import reduce

from gpuspec import sint, uint
from prover.expressions import Expr, constant
from prover.random_claims import Maker, RandomClaim, judge_of_all


def _iteration(style, remainder, bit, d, fits):
    """The next remainder and the digit. `fits(a, b)` is a >= b, or nearly."""
    kind = remainder.type
    doubled = remainder + remainder + bit.to(kind)
    if style == "non-restoring":
        after = (remainder >= 0).where(doubled - d.to(kind), doubled + d.to(kind))
        return after, fits(after, constant(kind, 0))
    digit = fits(doubled, d.to(kind))
    if style == "carry":
        digit = digit | (remainder >> kind.width - 1).ne(0)
    return digit.where(doubled - d.to(kind), doubled), digit


def divisions(random):
    """A loop against / or %. One iteration may be wrong at one divisor, and an assumption may be off by one."""
    word, short = uint(5), uint(3)
    n, d, extra = inputs = Maker(random, [word, word, short]).inputs
    style = random.choice(["wide", "carry", "narrow", "non-restoring"])
    kind = {"wide": uint(6), "non-restoring": sint(8)}.get(style, word)
    has_high_word, stops_early = random.choice([(False, False), (True, False), (False, True)])
    off = random.random() < 0.5
    faulty, at = random.randrange(5) if not off and random.random() < 0.4 else None, random.randint(1, 9)
    remainder, quotient, exits = extra.to(kind) if has_high_word else constant(kind, 0), constant(word, 0), []
    for index in range(5):
        fits = (lambda a, b: (a > b) | (a.eq(b) & d.ne(at))) if index == faulty else Expr.__ge__
        remainder, digit = _iteration(style, remainder, n >> 4 - index & 1, d, fits)
        quotient = quotient << 1 | digit.to(word)
        exits.append((quotient, (remainder < 0).where(remainder + d.to(kind), remainder).to(word)))

    wide, which = uint(10), random.randrange(2)
    whole, got = n.to(wide) | (extra.to(wide) << 5 if has_high_word else 0), exits[-1][which]
    if stops_early:
        whole, got = (extra < 3).where(whole >> 1, whole), (extra < 3).where(exits[-2][which], got)
    wanted = [whole // d.to(wide), whole % d.to(wide)][which].to(word)
    assumption = d.ne(0) & (d <= (16 + off if style == "narrow" else 31))
    if has_high_word:
        assumption = assumption & (extra.to(word) <= d if off else extra.to(word) < d)
    return RandomClaim("divisions", inputs, assumption, got.eq(wanted), judge_of_all(inputs))


def fields(random):
    """The fields of a word, added in pairs, by shifts or by a product, against their plain sum. They may overflow."""
    word = uint(12)
    (x,) = inputs = Maker(random, [word]).inputs

    def mask(ones, period):
        return sum((1 << ones) - 1 << low for low in range(0, 12, period))

    size, used = random.choice([(1, 1), (1, 1), (2, 1), (2, 2), (3, 1), (3, 2), (3, 3)])
    total = start = x & mask(used, size)
    plain = reduce(Expr.__add__, [x >> low & (1 << used) - 1 for low in range(0, 12, size)])
    for _ in range(random.randint(size == 1, 2 if size != 2 else 1)):
        pairs, size = mask(size, 2 * size), 2 * size
        total = random.choice(
            [(total & pairs) + (total >> size // 2 & pairs)] * 3 + [total + (total >> size // 2) & pairs]
        )
    if size < 12:
        folded = reduce(Expr.__add__, [total >> low for low in range(0, 12, size)]) & (1 << size) - 1
        total = random.choice([total * mask(1, size) >> 12 - size, total % ((1 << size) - 1), folded])
    goal = random.choice([total.eq(plain), total.eq(plain), (total & 1).eq(plain & 1), total.eq(start.apply("popc"))])
    assumption = random.choice([x >= 0, x >= 0, x < 1 << random.randint(4, 11), x <= 1 << random.randint(4, 11)])
    return RandomClaim("fields", inputs, assumption, goal, judge_of_all(inputs))


def divider_chains(random):
    """Two reciprocals in a row against n / a / b. One that is a bit too short fails for a few dividends."""
    wide = uint(16)
    inputs = Maker(random, [uint(6), uint(3), uint(3)]).inputs
    n, a, b = (x.to(wide) for x in inputs)

    def divided(dividend, d):
        shift = random.choice([5, 6, 6, 6]) + 16 - (d - 1).apply("clz")
        return dividend * ((1 << shift) // d + 1) >> shift

    goal = divided(divided(n, a), b).eq(n // a // b)
    return RandomClaim("chains", inputs, a.ne(0) & b.ne(0), goal, judge_of_all(inputs))

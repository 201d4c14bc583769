"""The definitions against results recorded on a GPU."""

import gzip
from collections import defaultdict

import numpy as np
import pytest

from gpuspec import ptx
from gpuspec.ptx.opcodes import TYPES


def read_rows(path):
    with gzip.open(path, "rt") as lines:
        return [line.rstrip("\n").split("\t") for line in lines]


@pytest.fixture(scope="module")
def scalar_rows(shared):
    """For each opcode, its source columns and its result column."""
    rows = defaultdict(list)
    for opcode, sources, result in read_rows(shared / "hardware" / "scalar.tsv.gz"):
        rows[opcode].append([int(word, 16) for word in [*sources.split(), result]])
    assert len(rows) == 129
    return {opcode: list(np.array(table, np.uint64).T) for opcode, table in rows.items()}


def is_nan(kind, register, index):
    element = register >> np.uint64(index * kind.width) & np.uint64((1 << kind.width - 1) - 1)
    if kind.name == "tf32":
        return element > 0x7F800000
    return element > kind.format.infinity_bits if kind.is_float else np.zeros(len(register), bool)


def agree(kind, got, recorded):
    if kind.count == 1:
        return (got == recorded) | (is_nan(kind, got, 0) & is_nan(kind, recorded, 0))
    same = np.ones(len(got), bool)
    for index in range(kind.count):
        differing = (got ^ recorded) >> np.uint64(index * kind.width) & np.uint64((1 << kind.width) - 1)
        same &= (differing == 0) | (is_nan(kind, got, index) & is_nan(kind, recorded, index))
    return same


def failures(opcode, columns, good):
    return [(opcode, *[hex(column[row]) for column in columns]) for row in np.flatnonzero(~good)[:3]]


def test_every_row_is_among_the_outcomes(scalar_rows):
    wrong = []
    for opcode, (*sources, result) in scalar_rows.items():
        wrong += failures(opcode, [*sources, result], ptx.allows(opcode, sources, [result]))
    assert not wrong


def test_evaluate_gives_the_bits_of_every_exact_row(scalar_rows):
    wrong = []
    for opcode, (*sources, result) in scalar_rows.items():
        if ".approx" in opcode or ".full" in opcode:
            continue
        form = ptx.instruction(opcode)
        arrays = [column.astype(f"u{sort.width // 8}") for column, sort in zip(sources, form.sources, strict=True)]
        got = ptx.evaluate(opcode, *arrays, masked=True)
        by_zero = sources[-1] == 0 if opcode.startswith(("div.s", "div.u", "rem")) else False
        good = by_zero | agree(TYPES[form.result_types[0]], got.data.astype(np.uint64), result)
        wrong += failures(opcode, [*sources, result, got.data], good & (got.mask == by_zero))
    assert not wrong


def test_evaluate_on_ints_gives_what_it_gives_on_arrays(scalar_rows):
    for opcode, (*sources, _) in scalar_rows.items():
        widths = [sort.width for sort in ptx.instruction(opcode).sources]
        arrays = [column[::9].astype(f"u{width // 8}") for column, width in zip(sources, widths, strict=True)]
        singly = [ptx.evaluate(opcode, *map(int, row), masked=True) for row in zip(*arrays, strict=True)]
        whole = ptx.evaluate(opcode, *arrays, masked=True).tolist()
        assert [None if one is np.ma.masked else one for one in singly] == whole, opcode


def test_shuffles_read_the_recorded_lanes(shared):
    by_mode = defaultdict(list)
    for opcode, operands, lanes, predicates in read_rows(shared / "hardware" / "shfl.tsv.gz"):
        by_mode[opcode].append([*[int(word, 16) for word in [*operands.split(), predicates]], *map(int, lanes.split())])
    assert len(by_mode) == 4
    lane_numbers = np.arange(32, dtype=np.uint32)
    for opcode, rows in by_mode.items():
        table = np.array(rows, np.uint32)
        d, p = ptx.evaluate(opcode, lane_numbers, table[:, :1], table[:, 1:2])
        np.testing.assert_array_equal(d, table[:, 3:], opcode)
        np.testing.assert_array_equal(p, table[:, 2:3] >> lane_numbers & 1, opcode)

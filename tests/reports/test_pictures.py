import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from reports import samples
from warpproof.core.results import LaneOutcome, Routing, Shown
from warpproof.reports.pictures import pictures


def drawn(result, **changes):
    if changes:
        result = replace(result, counterexample=replace(result.counterexample, **changes))
    return {picture.kind: ElementTree.fromstring(picture.markup) for picture in pictures(result)}


def of_class(drawing, name):
    return [element for element in drawing.iter() if name in element.get("class", "").split()]


def texts(elements):
    return [list(element.itertext()) for element in elements]


def wires(path):
    return [(int(a) // 16, int(b) // 16) for a, b in re.findall(r"M(\d+) \d+L(\d+)", path.get("d"))]


def test_a_float_shows_its_fields_and_marks_the_bits_that_differ():
    drawing = drawn(samples.FINDING)["bits"]
    digits = list(drawing.iter("i"))
    assert "".join(digit.text for digit in digits) == f"{0x3F800000:032b}{0x80000001:032b}{0:032b}"
    assert [i for i, digit in enumerate(digits) if digit.get("class")] == [32, 63, 64, 95]
    assert [len(field) for field in of_class(drawing, "field")] == [1, 8, 23] * 3


@pytest.mark.parametrize(
    ("kind", "fields"),
    [("e4m3", [1, 4, 3]), ("e2m1", [1, 2, 1]), ("ue8m0", [8]), ("u12", [4, 8]), ("s32", [8] * 4), ("Packed", [8])],
)
def test_differing_bits_are_marked_in_any_type(kind, fields):
    drawing = drawn(samples.FINDING, inputs={}, got=Shown(kind, "0xa"), wanted=Shown(kind, "0x3"))["bits"]
    assert [len(field) for field in of_class(drawing, "field")] == fields * 2
    for row in of_class(drawing, "value"):
        assert int("".join("1" if digit.get("class") else "0" for digit in row.iter("i")), 2) == 0xA ^ 0x3


def test_each_result_byte_is_joined_to_the_byte_that_it_takes():
    drawing = drawn(replace(samples.PROOF, routings=[Routing("bytes", "prmt", [5, 0, 0xB, 7])]))["bytes"]
    sources = texts(of_class(drawing, "cell")[:8])
    results = {int(cell.get("style")[-1]) - 1: cell.text for cell in of_class(drawing, "mantissa")}
    ends = [[int(number) // 16 for number in re.findall(r"\d+", path.get("d"))] for path in of_class(drawing, "route")]
    assert [sources[numbers[0]] for numbers in ends] == [["5"], ["0"], ["3"], ["7"]]
    assert [results[numbers[-2]] for numbers in ends] == ["5", "0", "sign 3", "7"]


def test_the_grid_marks_the_lanes_that_fail():
    drawing = drawn(samples.WARP_FAILURE)["lanes"]
    assert texts(of_class(drawing, "wrong")) == [["1", "-2", "9"], ["3", "-2", "9"]]
    assert len(of_class(drawing, "right")) == 2


@pytest.mark.parametrize(
    ("kind", "got", "wanted", "shown"),
    [
        ("u32", 1073841824, 1073741824, ["1073841824", "1073741824"]),
        ("f32", 0x7FC00000, 0x7FC00001, ["0x7fc00000", "0x7fc00001"]),
    ],
)
def test_values_that_differ_never_read_the_same(kind, got, wanted, shown):
    sides = {"got": Shown(kind, hex(got)), "wanted": Shown(kind, hex(wanted))}
    drawing = drawn(samples.WARP_FAILURE, lanes=[LaneOutcome(lane=i, failed=True, **sides) for i in range(2)])["lanes"]
    assert texts(of_class(drawing, "wrong"))[0] == ["0", *shown]


def test_a_whole_block_gets_a_grid():
    drawing = drawn(samples.WARP_FAILURE, lanes=[LaneOutcome(lane=i, failed=i == 1000) for i in range(1024)])["lanes"]
    assert texts(of_class(drawing, "wrong")) == [["1000"]]


def test_each_shuffle_joins_source_lanes_to_readers():
    drawing = drawn(samples.WARP_FAILURE)["shuffles"]
    assert [wires(path) for path in of_class(drawing, "wires")] == [
        [(2, 0), (3, 1), (0, 2), (1, 3)],
        [(0, 0), (0, 1), (1, 2), (2, 3)],
    ]
    assert [wires(path) for path in of_class(drawing, "marked")] == [[(3, 1)], [(0, 1)]]


@pytest.mark.parametrize(("lanes", "thread", "lane", "warp"), [(32, 40, 8, 1), (64, 168, 40, 2)])
def test_a_thread_of_a_later_warp_is_marked_by_its_lane(lanes, thread, lane, warp):
    result = replace(samples.WARP_FAILURE, routings=[Routing("lanes", "shfl", [i ^ 1 for i in range(lanes)])])
    drawing = drawn(result, thread=thread)["shuffles"]
    assert [wires(path) for path in of_class(drawing, "marked")] == [[(lane + 1, lane)]]
    assert f"Thread {thread} is lane {lane} of warp {warp}" in drawing.get("aria-label")


def test_a_race_shows_both_threads_over_their_element_and_both_blocks_in_the_grid():
    drawings = drawn(samples.RACE)
    assert texts(of_class(drawings["access"], "card")) == [
        ["block (0, 0), thread 255", "reads y[256]", "rows.cu:9", samples.LOAD.text],
        ["block (5, 1), thread 3", "writes y[256]", "rows.cu:12", samples.STORE.text],
    ]
    assert texts(of_class(drawings["access"], "elements")) == [["0", "…", "256", "…", "513"]]
    assert len(of_class(drawings["access"], "marked")) == 2
    assert texts(of_class(drawings["grid"], "wrong")) == [["block (0, 0)", "thread 255"], ["block (5, 1)", "thread 3"]]
    assert len(of_class(drawings["grid"], "cell")) == 6


@pytest.mark.parametrize(
    ("index", "length", "cells"), [(2, 2, ["0", "1", "2"]), (-5, 1, ["-5", "…", "0"]), (0, 0, ["0"])]
)
def test_an_index_out_of_bounds_is_drawn_outside_its_buffer(index, length, cells):
    launch = replace(samples.RACE.counterexample.launch, index=index, length=length)
    drawing = drawn(samples.RACE, launch=launch)["access"]
    assert texts(of_class(drawing, "elements")) == [cells]
    assert texts(of_class(drawing, "outside")) == texts(of_class(drawing, "wrong")) == [[str(index)]]


def test_a_result_with_nothing_to_draw_has_no_picture():
    assert drawn(samples.TIMEOUT) == {}

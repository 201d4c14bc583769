import re
from dataclasses import replace
from xml.etree import ElementTree

from reports import samples
from warpproof.core.results import LaneOutcome, Routing
from warpproof.reports.pictures import pictures


def drawn(result):
    return {picture.kind: ElementTree.fromstring(picture.svg) for picture in pictures(result)}


def of_class(svg, tag, name):
    return [element for element in svg.iter(tag) if name in element.get("class").split()]


def test_a_float_shows_its_fields_and_marks_the_bits_that_differ():
    svg = drawn(samples.FINDING)["floats"]
    digits = of_class(svg, "text", "mid")
    assert "".join(digit.text for digit in digits) == f"{0x3F800000:032b}{0x80000001:032b}{0:032b}"
    assert [i for i, digit in enumerate(digits) if "differs" in digit.get("class")] == [32, 63, 64, 95]
    assert [len(of_class(svg, "rect", field)) // 3 for field in ("sign", "exponent", "mantissa")] == [1, 8, 23]


def test_each_result_byte_is_joined_to_the_byte_that_it_takes():
    svg = drawn(replace(samples.PROOF, routings=[Routing("bytes", "prmt", [5, 0, 0xB, 7])]))["bytes"]
    labels = {(text.get("x"), int(text.get("y")) > 50): text.text for text in of_class(svg, "text", "mid")}
    ends = [re.findall(r"\d+", path.get("d")) for path in of_class(svg, "path", "route")]
    assert [labels[numbers[0], False] for numbers in ends] == ["byte 5", "byte 0", "byte 3", "byte 7"]
    assert [labels[numbers[-2], True] for numbers in ends] == ["byte 5", "byte 0", "sign 3", "byte 7"]


def test_the_grid_marks_the_lanes_that_fail():
    svg = drawn(samples.WARP_FAILURE)["lanes"]
    assert [[text.text for text in cell.iter("text")] for cell in of_class(svg, "g", "wrong")] == [
        ["1", "-2", "9"],
        ["3", "-2", "9"],
    ]
    assert len(of_class(svg, "g", "right")) == 2


def test_a_whole_block_gets_a_grid():
    lanes = [LaneOutcome(lane=i, failed=i == 1000) for i in range(1024)]
    example = replace(samples.WARP_FAILURE.counterexample, lanes=lanes)
    svg = drawn(replace(samples.WARP_FAILURE, counterexample=example))["lanes"]
    assert [cell.find("text").text for cell in of_class(svg, "g", "wrong")] == ["1000"]


def test_each_shuffle_joins_source_lanes_to_readers():
    def lanes(path):
        return [(int(a) // 31, int(b) // 31) for a, b in re.findall(r"M(\d+) \d+L(\d+)", path.get("d"))]

    svg = drawn(samples.WARP_FAILURE)["shuffles"]
    assert [lanes(path) for path in of_class(svg, "path", "wires")] == [
        [(2, 0), (3, 1), (0, 2), (1, 3)],
        [(0, 0), (0, 1), (1, 2), (2, 3)],
    ]
    assert [lanes(path) for path in of_class(svg, "path", "marked")] == [[(3, 1)], [(0, 1)]]


def test_a_thread_of_a_later_warp_is_not_said_to_be_marked():
    example = replace(samples.WARP_FAILURE.counterexample, thread=40)
    assert "bold" not in drawn(replace(samples.WARP_FAILURE, counterexample=example))["shuffles"].get("aria-label")


def test_a_result_with_nothing_to_draw_has_no_picture():
    assert drawn(samples.TIMEOUT) == {}

"""What `--explore` found: the kinds of failure, and the failing ranges."""

from collections.abc import Iterator

from warpproof.core.results import Exploration, FailureKind, Result, Shown, ValueRange
from warpproof.reports.facts import Fact
from warpproof.reports.inputs import inputs_in_brief
from warpproof.reports.text import counted, place, side_labels
from warpproof.reports.values import FLOATS, bit_width, brief_text, is_integer, sides_text, value_text


def _is_whole(span: ValueRange) -> bool:
    width = 1 if span.type == "boolean" else bit_width(Shown(span.type, span.first))
    if width is None:
        return False
    ones, sign = (1 << width) - 1, 1 << (width - 1)
    if span.type in FLOATS and FLOATS[span.type].sign:
        ends = ones, sign - 1
    else:
        ends = (sign, sign - 1) if span.type.startswith("s") else (0, ones)
    return (int(span.first, 16), int(span.last, 16)) == ends


def _range_text(span: ValueRange) -> str:
    if _is_whole(span):
        return f"any {span.input}"
    ends = Shown(span.type, span.first), Shown(span.type, span.last)
    first, last = (value_text(end) if is_integer(end) else brief_text(end) for end in ends)
    return f"{span.input} = {first}" if span.first == span.last else f"{first} <= {span.input} <= {last}"


def _kind_text(kind: FailureKind, labels: tuple[str, str]) -> str:
    example = kind.counterexample
    classes = ", ".join(f"{name} {of_input}" for name, of_input in kind.classes.items())
    sides = example.got and example.wanted and sides_text(labels, example.got, example.wanted)
    notes = [
        inputs_in_brief(example),
        sides or "",
        "" if example.thread is None else f"thread {example.thread}",
        "rests on an unspecified result" if example.choices else "",
        "" if example.build in ("", "optimised") else f"in the {example.build} build",
    ]
    details = "; ".join(note for note in notes if note)
    return f"{classes}: {details}" if classes else details


def _site_text(kind: FailureKind) -> str:
    example = kind.counterexample
    where = "" if example.location is None else f" at {place(example.location)}"
    said = example.message.partition("\n")[0] or (example.location.text if example.location else "")
    return f"{example.cause or 'assertion'}{where}{': ' * bool(said)}{said}"


def _kind_facts(found: Exploration, labels: tuple[str, str]) -> Iterator[Fact]:
    count = counted(len(found.kinds), "kind")
    if not found.kinds_note:
        yield Fact("kinds", f"{count} of failure, and no other")
    else:
        yield Fact(
            "kinds", f"{count} of failure, and perhaps more: {found.kinds_note}" if found.kinds else found.kinds_note
        )
    sites: dict[str, list[str]] = {}
    for kind in found.kinds:
        sites.setdefault(_site_text(kind), []).append(f"  {_kind_text(kind, labels)}")
    for site, lines in sites.items():
        yield Fact("", "\n".join([site, *lines]), code=True)


def _range_facts(found: Exploration) -> Iterator[Fact]:
    if not found.ranges:
        if found.ranges_note != found.kinds_note:
            yield Fact("ranges", f"none found: {found.ranges_note}")
        return
    if found.exact:
        yield Fact("ranges", "exact: it is proved that all of these fail, and no other input")
    else:
        yield Fact("ranges", f"not exact: all of these fail, but {found.ranges_note}")
    yield Fact("", "\n".join(" and ".join(map(_range_text, box)) for box in found.ranges), code=True)


def exploration_facts(result: Result) -> Iterator[Fact]:
    if result.exploration is not None:
        yield from _kind_facts(result.exploration, side_labels(result))
        yield from _range_facts(result.exploration)

"""What a call leaves behind: the values that it hands back, and the arrays that it was given."""

from collections.abc import Iterator, Sequence

from gpuspec.terms import TRUE, Symbol, Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.core.obligation import Input, Typed
from warpproof.frontends.cpp.declarations import Field, Value
from warpproof.goals.equivalence import Compared
from warpproof.simt.groups import Group, at
from warpproof.simt.launch import Execution
from warpproof.simt.memory.addresses import ADDRESS_BITS
from warpproof.simt.memory.contents import CELL, Span
from warpproof.simt.memory.offsets import address
from warpproof.simt.memory.regions import Region

_MAX_LISTED_BYTES = 1024
_FLOATS = {"float": "f32", "double": "f64", "__half": "f16", "_Float16": "f16", "__nv_bfloat16": "bf16"}
_BYTE = Field(path="", type="unsigned char", offset=0, size=1, is_hidden=False)


def _without_padding(value: Typed, field: Field | None) -> Typed:
    if field is None or not field.padding:
        return value
    return Typed(value.type, T.and_(value.term, const(value.term.sort, ~field.padding)))


def _where_present(options: Sequence[tuple[Term, Term]]) -> Term:
    value = options[0][1]
    for when, other in options[1:]:
        value = T.ite(when, other, value)
    return value


def handed_back(execution: Execution, place: int, field: Field | None, thread: int) -> Typed | None:
    """None if the thread never returns."""
    ends = [(group.presence(thread), shown[place]) for group, shown in execution.outputs if thread in group.paths]
    if not ends:
        return None
    term = _where_present([(when, at(shown.values, thread)) for when, shown in ends])
    return _without_padding(Typed(ends[0][1].type, term), field)


def refuse_other_effects(execution: Execution) -> None:
    for region in execution.memory.written_buffers():
        if region.symbol:
            raise Unsupported(f"it writes {region.name}, and only results, references and arrays are compared")


def _stored(execution: Execution, region: Region, start: Term, field: Field) -> Typed:
    """The field of the element at this offset, once the call has returned."""

    def read(group: Group) -> Term:
        step = min(field.size, CELL, region.alignment)
        offsets = [T.add(start, address(field.offset + each)) for each in range(0, field.size, step)]
        spans = [
            Span(each, step, each.value or 0, each.value if start.value is not None else 1 << 62) for each in offsets
        ]
        return T.concat(*(at(region.contents.read(span, group), 0) for span in reversed(spans)))

    ends = [Group({0: group.paths[0]}) for group, _ in execution.outputs if 0 in group.paths]
    term = _where_present([(group.presence(0), read(group)) for group in ends])
    is_unsigned = field.type.startswith("unsigned") or field.type == "bool"
    kind = _FLOATS.get(field.type, f"{'u' if is_unsigned else 's'}{8 * field.size}")
    return _without_padding(Typed(kind, term), field)


def index_input(pointer: Value) -> Input:
    name = f"the index into {pointer.name}"
    return Input(name=name, type="u64", variables=(T.var(Symbol(name), bits(64)),), implicit=True)


def compared_elements(pointer: Value, old: Execution, new: Execution) -> Iterator[Compared]:
    """Each element up to the last that is accessed, if that is fixed; else the one at any index."""
    regions = [next(each for each in side.memory.input_arrays if each.name == pointer.name) for side in (old, new)]
    returns = all(any(0 in group.paths for group, _ in side.outputs) for side in (old, new))
    if not returns or not any(region.contents.is_written for region in regions):
        return
    size, ends = pointer.size or 1, [touch.end.value for region in regions for touch in region.touched]
    if all(end is not None and end <= _MAX_LISTED_BYTES for end in ends):
        elements = [(str(index), address(index), TRUE) for index in range(-(-max(ends) // size))]
    else:
        (index,) = index_input(pointer).variables
        elements = [("the index", index, T.ult(index, address((1 << ADDRESS_BITS) // size)))]
    for label, index, when in elements:
        for field in pointer.fields or [_BYTE]:
            start = T.mul(index, address(size))
            before, after = (_stored(*each, start, field) for each in zip((old, new), regions, strict=True))
            yield Compared(f"{pointer.name}[{label}]{field.path}", before, after, when=when)

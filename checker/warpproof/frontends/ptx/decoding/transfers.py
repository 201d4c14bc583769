"""Loads, stores, atomics and conversions of addresses."""

from functools import partial
from typing import get_args

from gpuspec import ptx
from gpuspec.terms import BOOL, bits, const
from warpproof.core.errors import Unsupported
from warpproof.frontends.ptx.decoding.operands import U64, Names, destination, expect, sort_of
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Operand, parts, type_width, vector_length
from warpproof.simt import program as ir

_SPACES: dict[str, ir.Space] = {space: space for space in get_args(ir.Space) if space != "function"}
_ORDERS: dict[str, ir.Order] = {order: order for order in get_args(ir.Order)}
_HINTS = ("nc", "noftz", "cta", "cluster", "gpu", "sys", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "v2", "v4", "v8")
_ATOMICS = ("add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas")


def space_of(opcode: str, also: tuple[str, ...] = ()) -> ir.Space | None:
    """The state space that an opcode names. Refuses any modifier that is not known to leave the meaning alone."""
    space = None
    for word in opcode.split(".")[1:]:
        name, _, scope = word.partition("::")
        if name in _SPACES and scope in ("", "cta", "entry", "func"):
            space = _SPACES[name]
        elif not (word in (*_ORDERS, *_HINTS, *also) or type_width(word) or name in ("L1", "L2")):
            raise Unsupported(f"there is no model of {opcode}")
    return space


def _order(opcode: str) -> ir.Order:
    return next((_ORDERS[word] for word in opcode.split(".") if word in _ORDERS), "weak")


def _scope(opcode: str) -> ir.Scope:
    return "device" if {"cta", "cluster"}.isdisjoint(opcode.split(".")) else "block"


def _elements(opcode: str, data: Operand) -> tuple[tuple[Operand, ...], int]:
    """The registers of a vector, and the size of each."""
    size = sort_of(opcode).width // 8
    elements = expect(parts(data, "{"), vector_length(opcode.split(".")))
    if not size:
        raise MalformedError("a predicate cannot be in memory")
    return elements, size


def load(operation: Operation, names: Names) -> list[ir.Instruction]:
    opcode = operation.opcode
    target, source = expect(operation.operands, 2, 3)[:2]
    (elements, size), space = _elements(opcode, target), space_of(opcode)
    signed = opcode.rpartition(".")[2].startswith("s")
    instruction = ir.Load(
        destinations=tuple(destination(element, bits(8 * size), signed=signed) for element in elements),
        address=names.address(source, space),
        element_size=size,
        order=_order(opcode),
        scope=_scope(opcode),
        coherent=not (".nc" in opcode or opcode.startswith("ldu")),
    )
    return [instruction]


def store(operation: Operation, names: Names) -> list[ir.Instruction]:
    opcode = operation.opcode
    target, source = expect(operation.operands, 2, 3)[:2]
    (elements, size), space = _elements(opcode, source), space_of(opcode)
    values = tuple(names.source(element, bits(8 * size)) for element in elements)
    address = names.address(target, space)
    return [ir.Store(address=address, values=values, element_size=size, order=_order(opcode), scope=_scope(opcode))]


def atomic(operation: Operation, names: Names) -> list[ir.Instruction]:
    words, operands = operation.opcode.split("."), operation.operands
    name, kind, sort = next((word for word in words if word in _ATOMICS), ""), words[-1], sort_of(operation.opcode)
    if vector_length(words) > 1 or not name:
        raise Unsupported(f"there is no model of {operation.opcode}")
    result: ir.Destination = ()
    if words[0] == "atom" and operands:
        result, operands = destination(operands[0], sort), operands[1:]
    place, *sources = expect(operands, 2, 3, 4)[: 3 if name == "cas" else 2]
    update = partial(ptx.atomic, name, kind)
    update(*[const(sort, 0)] * (1 + len(sources)))  # refuses a form that has no model
    is_integer_sum = name == "add" and kind[0] in "us"
    instruction = ir.Atomic(
        destination=result,
        address=names.address(place, space_of(operation.opcode, _ATOMICS)),
        operands=tuple(names.source(source, sort) for source in sources),
        size=sort.width // 8,
        operation=f"add.u{sort.width}" if is_integer_sum else f"{name}.{kind}",  # a sum's bits do not depend on sign
        update=update,
        commutes=is_integer_sum or name in ("min", "max", "and", "or", "xor"),
        is_integer_sum=is_integer_sum,
        order="relaxed" if (order := _order(operation.opcode)) == "weak" else order,
        scope=_scope(operation.opcode),
    )
    return [instruction]


def fence(operation: Operation, names: Names) -> list[ir.Instruction]:
    words = [word.partition("::")[0] for word in operation.opcode.split(".")[1:]]
    if words[:2] == ["proxy", "async"] and "sync_restrict" not in words:
        return [ir.ProxyFence(space=next((_SPACES[word] for word in words if word in _SPACES), None))]
    if {"proxy", "mbarrier_init", "sync_restrict"} & set(words):  # these are for clusters, aliases and tensor maps
        return [ir.Fence(acquires=False, releases=False)]
    return [ir.Fence(acquires="release" not in words, releases="acquire" not in words)]


def create_policy(operation: Operation, names: Names) -> list[ir.Instruction]:
    """An opaque hint, which changes no access."""
    target = destination(expect(operation.operands, 1, 2, 4)[0], U64)
    return [ir.Move(destination=target, source=ir.Unpredictable("a cache policy's bits", U64))]


def _named_space(opcode: str, also: tuple[str, ...] = ()) -> ir.Space:
    if (space := space_of(opcode, also)) is None:
        raise MalformedError("it names no state space")
    return space


def convert_address(operation: Operation, names: Names) -> list[ir.Instruction]:
    space, sort = _named_space(operation.opcode, ("to",)), sort_of(operation.opcode)
    target, source = expect(operation.operands, 2)
    cast = ir.SpaceCast(names.source(source, sort), space, to_generic=".to." not in operation.opcode)
    return [ir.Move(destination=destination(target, sort), source=cast)]


def test_space(operation: Operation, names: Names) -> list[ir.Instruction]:
    space = _named_space(operation.opcode.removesuffix("::cluster"))  # nothing makes an address in another block
    target, source = expect(operation.operands, 2)
    return [ir.InSpace(destination=destination(target, BOOL), pointer=names.source(source, U64), space=space)]

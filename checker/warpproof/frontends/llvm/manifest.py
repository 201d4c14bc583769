"""The claims in a module, from the entries that wp_llvm.h leaves there."""

import os
import struct
from collections import defaultdict
from itertools import chain

from warpproof.core.errors import Unsupported, UsageError
from warpproof.frontends.cpp.c_types import CType, words_of
from warpproof.frontends.cpp.claims import Kernel, Member, Pointed, in_source_order, kernels_of
from warpproof.frontends.llvm.decoding.frame import constant
from warpproof.frontends.llvm.decoding.markers import marker_name
from warpproof.frontends.llvm.decoding.variables import Variables, indexing
from warpproof.frontends.llvm.parsing.module import Module
from warpproof.frontends.llvm.parsing.syntax import Filler, Global, Statement, Value

_ENTRY, _MEMBERS, _REFUTED = "_ZN2wp6detail5Entry", "wp_members_", "wp_refuted_"


def _marked(module: Module, function: str, marker: str) -> tuple[Value, ...]:
    """The operands of the marker in a function."""
    parsed = module.function(function)
    for statement in chain.from_iterable(parsed.blocks.values()) if parsed else ():
        if marker_name(statement) == marker:
            return statement.operands
    raise ValueError(f"{function} has no marker")


def _kernels(module: Module) -> list[Kernel]:
    functions, variables = module.function_names(), Variables(module, {})
    members: dict[str, dict[int, Member]] = defaultdict(dict)
    for entry in (name for name in functions if name.startswith(_ENTRY)):
        text, numbers = map(variables.constant_bytes, _marked(module, entry, "member"))
        place, x, y, z, *codes = words_of(numbers)
        members[os.fsdecode(text.rstrip(b"\0"))][place] = Member(entry, (x, y, z), [*map(CType.decode, codes)])
    kernels, claims = [], [name.removeprefix(_MEMBERS) for name in functions if name.startswith(_MEMBERS)]
    records = {record.partition("\n")[0]: record for record in members}
    if sorted(records) != sorted(claims):
        raise ValueError(f"the entries of {min(set(records) ^ set(claims))} are not all there")
    for claim, record in records.items():
        count = constant(_marked(module, _MEMBERS + claim, "members")[0])
        if sorted(members[record]) != list(range(count)):
            raise ValueError(f"the entries of {claim} are not all there")
        listed, is_refuted = [members[record][place] for place in range(count)], _REFUTED + claim in functions
        kernels += kernels_of(claim, record.partition("\n")[2], listed, expects_refutation=is_refuted)
    for name in functions:
        if name.startswith(_REFUTED) and name.removeprefix(_REFUTED) not in claims:
            raise UsageError(f"{module.name}: WP_EXPECT_REFUTED({name.removeprefix(_REFUTED)}) names no claim")
    return kernels


def read_claims(module: Module) -> dict[str, Kernel]:
    try:
        return in_source_order(_kernels(module))
    except (ValueError, Unsupported, struct.error) as error:
        raise UsageError(f"{module.name}: a claim's record cannot be read ({error})") from None


def _pointed(value: Value, module: Module) -> Pointed:
    if isinstance(value.form, Global):
        return Pointed(value.form.name)
    assert isinstance(value.form, Statement)
    symbol, offset = _pointed(value.form.operands[0], module)
    return Pointed(
        symbol, offset + (indexing(value.form, module.layout)[0] if value.form.opcode == "getelementptr" else 0)
    )


def read_record(module: Module, name: str) -> list[int | Pointed]:
    """The initial value of a variable that holds addresses, and words that are not zero."""

    def words(value: Value | None) -> list[int | Pointed]:
        assert value is not None and not isinstance(value.form, Filler)
        if isinstance(value.form, tuple):
            return [word for member in value.form for word in words(member)]
        return [value.form if isinstance(value.form, int) else _pointed(value, module)]

    return words(module.variable(name).initial)


def read_signature(module: Module) -> list[int]:
    return words_of(Variables(module, {}).constant_bytes(*_marked(module, "wp_signature", "signature")))

"""Finds the local variables that can live in registers.

LLVM's own pass is not used for this, since it folds away reads of what was never set.
"""

from warpproof.frontends.llvm.parsing.syntax import Function, Global, Local, Pointer, Scalar, Statement, Type, Value


def _local(value: Value) -> str | None:
    return value.form.name if isinstance(value.form, Local) else None


def _keeps_it_whole(statement: Statement, place: int, kind: Type) -> bool:
    """Whether a statement, whose operand at this place is a variable's address, only loads or stores all of it."""
    if statement.opcode == "call":
        return isinstance(statement.callee, Global) and statement.callee.name.startswith("llvm.lifetime.")
    if statement.opcode == "load":
        return statement.type == kind and not statement.flags
    return statement.opcode == "store" and place == 1 and statement.operands[0].type == kind and not statement.flags


def promotable(function: Function) -> list[tuple[Type, list[str]]]:
    """Each scalar variable whose address goes nowhere, with the names that its address has."""
    statements = [each for block in function.blocks.values() for each in block]
    allocas = [each for each in next(iter(function.blocks.values())) if each.opcode == "alloca" and not each.operands]
    types = {each.result: each.type for each in allocas if isinstance(each.type, Scalar | Pointer) and not each.refusal}
    casts = {each: _local(each.operands[0]) for each in statements if each.opcode == "addrspacecast" and each.operands}
    aliases = {cast: root for cast, root in casts.items() if root in types}
    roots = {name: name for name in types} | {cast.result: root for cast, root in aliases.items()}
    for each in statements:
        for place, operand in enumerate(each.operands if each not in aliases else ()):
            root = roots.get(_local(operand))
            if root in types and not _keeps_it_whole(each, place, types[root]):
                del types[root]
    names: dict[str | None, list[str]] = {root: [] for root in types}
    for name, root in roots.items():
        if name is not None and root in names:
            names[root].append(name)
    return [(types[root], each) for root, each in names.items()]

"""Pickling what holds terms. They go as a flat table: pickle would recurse, and would not intern them again."""

import io
import pickle
from typing import Any

from gpuspec.terms import Term, postorder
from gpuspec.terms.node import intern


def pack(holder: object) -> bytes:
    index: dict[Term, int] = {}

    class Packer(pickle.Pickler):
        def persistent_id(self, item: Any) -> int | None:
            if not isinstance(item, Term):
                return None
            for term in postorder([item], index):
                index[term] = len(index)
            return index[item]

    body = io.BytesIO()
    Packer(body).dump(holder)
    table = [(term.op, term.sort, [index[arg] for arg in term.args], term.param, term.value) for term in index]
    return pickle.dumps((table, body.getvalue()))


def unpack(packed: bytes) -> Any:
    table, body = pickle.loads(packed)
    terms: list[Term] = []
    for op, sort, operands, param, value in table:
        terms.append(intern(op, sort, tuple(terms[i] for i in operands), param, value))

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, position: Any) -> Term:
            return terms[int(position)]

    return Unpacker(io.BytesIO(body)).load()

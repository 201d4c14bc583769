"""A kernel's code without what depends on its place in a module. Two kernels with one fingerprint do the same."""

import re
from collections.abc import Sequence

from warpproof.frontends.ptx.host_code import UNDEFINED_ON_THE_HOST, in_any_unit
from warpproof.frontends.ptx.listing import NAME, Guard
from warpproof.frontends.ptx.parsing.module import Module

_PLACE = re.compile(r"(?m)^\s*\.loc\b.*$")
_NUMBERED = re.compile(r"\$L__\w+|\b(?:__local_depot|__unnamed_|prototype_|__constant_)\d+\b|\$str(?:\$\d+)?")
_GUARD = re.compile(r"(?<=warpproof\.guard )([^,]*), (\d+);")
_OF_THE_RUNTIME = re.compile(r"__assertfail|vprintf|malloc|free|__(nv|ubsan)_\w+")


def fingerprint(module: Module, kernel: str, guards: Sequence[Guard]) -> str | None:
    """None if the PTX does not say all that the source does, as when a function is defined elsewhere."""
    texts = module.reachable(kernel)
    order, named = [kernel], {kernel}
    for name in order:  # it grows meanwhile
        for each in NAME.findall(texts[name]):
            if each not in named and each in texts:
                order.append(each)
            elif each not in named and module.declares_function(each) and not _OF_THE_RUNTIME.fullmatch(each):
                return None
            named.add(each)
    if len(order) != len(texts):
        return None
    code = in_any_unit(_PLACE.sub("", "\n".join(texts[name] for name in order))).replace(kernel, "kernel")
    if any(guards[int(number)].message not in UNDEFINED_ON_THE_HOST for _, number in _GUARD.findall(code)):
        return None
    code = _GUARD.sub(lambda found: f"{found[1]}, {guards[int(found[2])].message};", code)
    numbers: dict[str, int] = {}
    return " ".join(_NUMBERED.sub(lambda found: f"#{numbers.setdefault(found[0], len(numbers))}", code).split())

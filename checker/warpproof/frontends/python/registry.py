"""Each claim is recorded with the module whose import made it, so that it runs wherever it is kept."""

import sys
from types import FrameType, ModuleType
from typing import Any

NAME = "__warpproof_claims__"


class Registry(list[object]):
    """A type of its own, by which the pytest plugin knows it."""


def importing_namespace() -> dict[str, Any] | None:
    """The globals of the innermost module that is being imported. A script that proves its own claims has none."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        name = frame.f_globals.get("__name__")
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__spec__") is not None and name != "__main__":
            module = sys.modules.get(str(name))
            if module is not None and vars(module) is frame.f_globals:
                return frame.f_globals
        frame = frame.f_back
    return None


def register(made: object) -> None:
    if (namespace := importing_namespace()) is not None:
        namespace.setdefault(NAME, Registry()).append(made)


def registered(module: ModuleType) -> list[object]:
    return list(vars(module).get(NAME, ()))

"""What other packages offer the checker, through entry points. The checker names none of them."""

from importlib.metadata import entry_points
from typing import Any


def plugins(group: str) -> list[Any]:
    """The objects registered in the entry-point group `warpproof.GROUP`, in the order of their names."""
    return [entry.load() for entry in sorted(entry_points(group=f"warpproof.{group}"), key=lambda entry: entry.name)]

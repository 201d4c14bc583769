"""What a claim could read when it was defined. It is traced later, and must still mean the same."""

import itertools
import weakref
from collections.abc import Mapping
from types import FunctionType

from warpproof.frontends.python.state import Change, Snapshot

_serials = itertools.count()
_live: "weakref.WeakSet[Definition]" = weakref.WeakSet()


class Definition:
    def __init__(self, function: FunctionType, constants: Mapping[str, object], *, on_import: bool) -> None:
        self._function, self._constants = function, constants
        self._serial = next(_serials)
        self._snapshot = Snapshot(function, constants)
        self._is_loading = on_import
        self._changed_by_file: str | None = None
        _live.add(self)

    def _changes_since(self) -> list[Change]:
        return list(self._snapshot.changes_to(Snapshot(self._function, self._constants)))

    def _finish_loading(self) -> None:
        """A name that was unbound or None, and a table that has only grown, were simply filled in later."""
        self._is_loading = False
        rebound = [change for change in self._changes_since() if not change.is_addition and change.old is not None]
        self._changed_by_file = rebound[0].name if rebound else None

    def _differences_from(self, later: "Definition") -> list[Change]:
        changes = list(self._snapshot.changes_to(later._snapshot))
        if later._function.__code__ is self._function.__code__:
            # One `def` ran twice, so growth counts too; but a table of claims grows with each of them.
            return [change for change in changes if not _is_claim(change.new)]
        return [change for change in changes if not change.is_addition and not change.is_removal]

    def changed_variable(self) -> str | None:
        """The name of something that the claim reads, and that was changed for the rest of its file or a later claim.

        A change that is made at any other time, as when a test patches a helper, is meant for this claim.
        """
        if self._changed_by_file is not None:
            return self._changed_by_file
        changed = {change.slot for change in self._changes_since()}
        if not changed:
            return None
        for later in sorted(_live, key=lambda each: each._serial):
            if later._serial > self._serial:
                for change in self._differences_from(later):
                    if change.slot in changed:
                        return change.name
        return None


def _is_claim(value: object) -> bool:
    return isinstance(getattr(value, "definition", None), Definition)


def finish_loading() -> None:
    """Call when a file of claims and the modules that it imports have run to their end."""
    for definition in list(_live):
        if definition._is_loading:
            definition._finish_loading()

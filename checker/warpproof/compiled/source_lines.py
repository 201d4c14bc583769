"""The source text of the lines that a launch's faults name. Compiled code gives only their numbers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from warpproof.core.obligation import Attempt, Check, Confirmed, Obligation
from warpproof.core.results import Location
from warpproof.frontends.cpp.sources import Quoter


def _with_text(location: Location | None, quoter: Quoter) -> Location | None:
    if location is None or location.text:
        return location
    if location.file.endswith((".py", ".ptx")):
        return replace(location, text=quoter.source(location.file).line(location.line))
    return quoter.located(location)


def _quoted(check: Check, quoter: Quoter) -> Check:
    launch = check.launch
    if launch is not None:
        threads = [replace(thread, location=_with_text(thread.location, quoter)) for thread in launch.threads]
        launch = replace(launch, threads=threads, wrapped=_with_text(launch.wrapped, quoter))
    return replace(check, location=_with_text(check.location, quoter), launch=launch)


def _confirmed(concretise: Callable[[Attempt], Confirmed], attempt: Attempt) -> Confirmed:
    confirmed = concretise(attempt)
    return confirmed._replace(obligation=with_source_lines(confirmed.obligation))


def with_source_lines(obligation: Obligation) -> Obligation:
    quoter, abstraction = Quoter(None), obligation.abstraction
    if abstraction is not None:
        abstraction = replace(abstraction, concretise=partial(_confirmed, abstraction.concretise))
    checks = tuple(_quoted(check, quoter) for check in obligation.checks)
    return replace(obligation, checks=checks, abstraction=abstraction)

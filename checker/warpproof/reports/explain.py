"""Why a result is what it is, as labelled facts that each format lays out in its own way."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from warpproof.core.results import Choice, Counterexample, Location, Result, Verdict
from warpproof.reports.causes import CAUSES, advice
from warpproof.reports.exploration import exploration_facts
from warpproof.reports.facts import Fact, capped, source_facts
from warpproof.reports.inputs import input_facts, inputs_in_brief
from warpproof.reports.launches import launch_facts, launch_in_brief
from warpproof.reports.text import is_a_diff, outcome, printable, printable_lines, short_path, side_labels, spans
from warpproof.reports.values import full_text, sides_text

_DEBUG_ONLY = "only the debug build (-G) was found to fail"
_NOW_PROVED = "expected to be refuted, but it holds. If the defect is fixed, drop the expectation."
_EXACT_DOMAIN = "it is proved that no input within it fails, and that every other does"
_SAFE_DOMAIN = "it is proved that no input within it fails; some others may not either"
_IF_VACUOUS = "look for assumptions that contradict each other, or an assertion that is never reached"


def thread_noun(result: Result) -> str:
    return "thread" if result.origin in ("cuda", "ptx", "llvm") else "lane"


def _choice_text(choice: Choice) -> str:
    return f"{choice.name}{'' if choice.index is None else f'[{choice.index}]'} = {choice.bits}"


def failure_location(result: Result) -> Location | None:
    """The line that the verdict is about."""
    failing = result.counterexample.location if result.counterexample else None
    return failing or result.message_location or result.location


def replay_command(result: Result, results_path: Path | None) -> str:
    file = "RESULTS.json" if results_path is None else short_path(str(results_path))
    return shlex.join(["warpproof", "replay", file, "-k", result.name])


def _counterexample_facts(result: Result, example: Counterexample) -> Iterator[Fact]:
    location = failure_location(result)
    if example.launch is None or all(thread.location != location for thread in example.launch.threads):
        yield from source_facts("at", location)
    if example.message:
        yield Fact("failure", example.message)
    yield from input_facts(example) if example.launch is None else launch_facts(example, example.launch)
    if example.thread is not None:
        failed = [lane.lane for lane in example.lanes if lane.failed]
        others = f" ({len(failed)} of {len(example.lanes)} fail: {spans(failed)})" if len(failed) > 1 else ""
        yield Fact(thread_noun(result), f"{example.thread}{others}")
    if example.shown:
        yield Fact("shown", capped([f"{each.text} = {full_text(each.value)}" for each in example.shown]), code=True)
    for label, side in zip(side_labels(result), (example.got, example.wanted), strict=True):
        if side is not None:
            yield Fact(label, full_text(side), code=True)
    if example.choices:
        choices = capped([_choice_text(choice) for choice in example.choices])
        yield Fact("rests on", f"what the vendor leaves unspecified:\n{choices}")
    if result.domain is not None:
        yield Fact("domain", result.domain.condition, code=True)
        yield Fact("", _EXACT_DOMAIN if result.domain.exact else _SAFE_DOMAIN)
    if example.cause is not None and not (is_a_diff(result) and example.got):
        yield Fact("cause", f"{example.cause}: {CAUSES[example.cause].meaning}")
    if example.build == "debug":
        yield Fact("build", _DEBUG_ONLY)


def _advice(result: Result) -> str:
    if result.hint:
        return result.hint
    if result.counterexample is not None:
        return advice(result, result.counterexample)
    return _IF_VACUOUS if result.verdict is Verdict.VACUOUS else ""


def caveat_facts(result: Result) -> list[Fact]:
    return [Fact("caveat", caveat) for caveat in result.caveats]


def checked_facts(result: Result) -> list[Fact]:
    is_shown = result.checked and result.verdict is Verdict.PROVED
    return [Fact("checked", "; ".join(result.checked))] if is_shown else []


def warning_facts(result: Result) -> list[Fact]:
    return [Fact("warning", capped(result.warnings), code=True)] if result.warnings else []


def explain(result: Result, results_path: Path | None = None) -> list[Fact]:
    """What there is to say about a result beyond its verdict and the compiler's warnings; nothing for a plain proof."""
    facts = []
    if result.status == "failed" and result.verdict is Verdict.PROVED:
        facts += [*source_facts("at", result.location), Fact("why", _NOW_PROVED)]
    elif result.counterexample is not None:
        facts += _counterexample_facts(result, result.counterexample)
    elif result.status != "ok":
        facts += source_facts("at", failure_location(result))
    if result.message and all(result.message != fact.text for fact in facts):
        facts.append(Fact("note" if result.status == "ok" else "why", result.message))
    if hint := _advice(result):
        facts.append(Fact("try", hint))
    if result.finding is not None and result.verdict is Verdict.REFUTED:
        facts += [Fact(result.finding.kind, result.finding.consequence), Fact("repair", result.finding.repair)]
    if result.counterexample is not None and result.verdict is Verdict.REFUTED:
        facts.append(Fact("replay", replay_command(result, results_path), code=True))
    facts += exploration_facts(result)
    return facts + checked_facts(result) + caveat_facts(result)


def fact_lines(facts: list[Fact]) -> Iterator[tuple[str, str]]:
    """Each printable line, after a padded label that is blank on a fact's later lines."""
    width = max([8, *(len(fact.label) for fact in facts)]) + 2
    for fact in facts:
        for number, line in enumerate(printable_lines(fact.text)):
            yield f"{'' if number else fact.label:{width}}", line


def facts_text(facts: list[Fact]) -> str:
    return "\n".join(label + line for label, line in fact_lines(facts))


def verdict_line(result: Result) -> str:
    """The outcome and its reason, as one printable line."""
    return printable(": ".join(part for part in (outcome(result), brief(result)) if part))


def brief(result: Result) -> str:
    """The counterexample, or the reason, in one line."""
    example = result.counterexample
    if result.status == "failed" and result.verdict is Verdict.PROVED:
        return _NOW_PROVED
    if example is None or result.verdict is not Verdict.REFUTED:
        return result.message.partition("\n")[0]
    parts = [inputs_in_brief(example)]
    if example.got and example.wanted:
        failure = sides_text(side_labels(result), example.got, example.wanted)
    else:
        failure = example.message.partition("\n")[0] or ("fails" if example.thread is not None else "")
    parts.append(failure if example.thread is None else f"{thread_noun(result)} {example.thread}: {failure}")
    parts.append("" if example.launch is None else launch_in_brief(example.launch))
    parts.append("rests on an unspecified result" if example.choices else "")
    parts.append("" if example.cause in (None, "assertion") else f"cause: {example.cause}")
    parts.append("in the debug build only" if example.build == "debug" else "")
    return "; ".join(part for part in parts if part)

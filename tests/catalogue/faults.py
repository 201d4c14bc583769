"""Mutants: a theorem is proved again with one small fault put into the text of its code."""

import importlib
import inspect
import textwrap

import pytest

import warpproof
from warpproof import Claim, Verdict

ITSELF = None  # the theorem uses no model, or states a repair, so the fault goes into its own text


def claims_of(*topics):
    modules = [importlib.import_module(f"warpproof_catalogue.{topic}") for topic in topics]
    return {name: value for module in modules for name, value in vars(module).items() if isinstance(value, Claim)}


def mutants(faults):
    """Test parameters from a table of (the code, its text, the faulty text): the theorems that must notice."""
    return [pytest.param(name, *fault, id=name) for fault, names in faults.items() for name in names]


def faulty_code(function, text, faulty_text):
    source = textwrap.dedent(inspect.getsource(function))
    assert text in source, f"{function.__name__} no longer contains {text!r}"
    source = source[source.index("def ") :].replace(text, faulty_text)
    namespace = dict(function.__globals__)
    exec(compile(source, function.__code__.co_filename, "exec"), namespace)
    return namespace[function.__name__].__code__


def prove_mutant(claims, name, code, text, faulty_text, monkeypatch, **options):
    """`name` may go on with the start of a member's label, as in `family[u64`."""
    family = claims[name.partition("[")[0]]
    theorem = next(member for member in family.members() if member.name.startswith(name))
    function = getattr(code or theorem, "function", code)
    monkeypatch.setattr(function, "__code__", faulty_code(function, text, faulty_text))
    return warpproof.prove(theorem, timeout=120, **options)


def theorems_without_a_mutant(claims, faults):
    theorems = {name for name, claim in claims.items() if claim.expected is Verdict.PROVED}
    return theorems - {name.partition("[")[0] for names in faults.values() for name in names}

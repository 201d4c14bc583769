import importlib
import re
from pathlib import Path

import pytest

from gpuspec.oracle import Model
from warpproof import Verdict
from warpproof.core.options import CompileOptions
from warpproof.pages import coverage as coverage_page
from warpproof.run.discovery import find_tasks
from warpproof_catalogue.coverage import FOUND_BY_READING, ROWS, Row

HEADERS = sorted({row.header for row in ROWS})
MODELS = sorted({model for row in ROWS for model in row.models})
NOISE = re.compile(
    r'/\*.*?\*/|//[^\n]*|"[^"\n]*"|^\s*#[^\n]*|\b(?:alignas|__align__|__launch_bounds__)\([^()]*\)', re.S | re.M
)


@pytest.fixture(scope="module")
def callers():
    return coverage_page.callers_of_models(find_tasks([], CompileOptions()))


def definitions(source):
    """The functions and structs that a header defines; a member function is `Struct::name`."""
    found, scopes, start = set(), [], 0
    source = NOISE.sub("", source)
    for mark in re.finditer(r"[{};]", source):
        head, start = source[start : mark.start()], mark.end()
        if mark[0] == "}":
            scopes.pop()
        elif mark[0] == "{" and None in scopes:
            scopes.append(None)  # inside a function's body
        elif mark[0] == "{":
            struct = re.search(r"\b(?:struct|union)\s+(\w+)", head)
            function = re.search(r"(\w+)\s*(?:<[\w:]+>)?\s*\(", head)
            if struct:
                found.add(struct[1])
            elif function:
                found.add("::".join([*filter(None, scopes), function[1]]))
            scopes.append(struct[1] if struct else "" if "namespace" in head else None)
    return found


def missing_from(rows, source):
    listed = {re.match(r"[\w:]+", name)[0] for row in rows for name in row.function.split(", ")}
    structs_with_members = {name.partition("::")[0] for name in listed}
    return {
        name
        for name in definitions(source)
        if name not in listed | structs_with_members and name.partition("::")[0] not in listed
    }


def test_the_page_is_current(callers):
    page = Path(__file__).parents[2] / "docs" / coverage_page.PAGE
    assert page.read_text(encoding="utf-8") == coverage_page.page(callers), f"run `{coverage_page.COMMAND}`"


@pytest.mark.parametrize("name", MODELS)
def test_the_model_exists_and_has_a_theorem(name, callers):
    module, _, function = name.rpartition(".")
    model = getattr(importlib.import_module(f"gpuspec.{module}"), function)
    assert isinstance(model, Model)
    assert Verdict.PROVED in callers[model.name].values()


def test_the_table_has_five_headers_and_the_readings_are_about_them():
    assert len(HEADERS) == 5
    assert {reading.header for reading in FOUND_BY_READING} <= set(HEADERS)


@pytest.mark.parametrize("header", HEADERS)
def test_no_function_of_the_header_is_missing(header, shared):
    source = (shared / "headers" / header).read_text(encoding="utf-8")
    assert len(definitions(source)) >= 8
    assert not missing_from([row for row in ROWS if row.header == header], source)


def test_a_function_or_member_without_a_row_is_noticed():
    source = """
        namespace n { // skipped() {}
        template <class T> T listed(T x) { if (x) { return other(x); } }
        inline int unlisted() { return 0; }
        struct Pair { int first() const { return 1; } int second() const { return 2; } };
        }
    """
    rows = [Row(header="h", function="listed, Pair::first", reason="A test.")]
    assert missing_from(rows, source) == {"unlisted", "Pair::second"}


@pytest.mark.parametrize(
    "fields", [{}, {"models": ("xetla.gcd",)}, {"models": ("xetla.gcd",), "tied": ("CUDA",), "reason": "Both."}]
)
def test_a_row_must_say_how_it_is_covered(fields):
    with pytest.raises(ValueError, match="f needs"):
        Row(header="h", function="f", **fields)

"""docs/api.md lists exactly what is public, and all that the first release offered is still there."""

import importlib
import inspect
import pkgutil
import re
from collections import defaultdict
from pathlib import Path

import pytest
import typer.main

import warpproof
from warpproof.cli import make_app
from warpproof.frontends.cpp import INCLUDE_DIR

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
# One line a name: with its parameters for a function, and with its options for a command. Only ever add to it.
RELEASED = [line.split() for line in Path(__file__).with_name("released_api.txt").read_text().splitlines()]


def section(heading):
    return PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]


def listed(heading):
    """For each name in a table's first column, the names in its second."""
    table = defaultdict(set)
    for first, second in re.findall(r"(?m)^\| (`.*?) \| (.*?) \|", section(heading)):
        for key in re.findall("`(.*?)`", first):
            table[key] |= set(re.findall("`(.*?)`", second))
    return dict(table)


def options():
    root = typer.main.get_command(make_app())
    return {
        name: {flag for parameter in command.params for flag in parameter.opts if flag.startswith("-")}
        for name, command in {"warpproof": root, **root.commands}.items()
    }


@pytest.mark.parametrize("module", ["warpproof", "warpproof.testing", "warpproof.crosscheck", "gpuspec"])
def test_the_page_lists_each_modules_names(module):
    loaded = importlib.import_module(module)
    assert listed("Python")[module] == set(loaded.__all__)
    assert all(hasattr(loaded, name) for name in loaded.__all__)


def test_names_that_are_loaded_lazily_can_be_found():
    assert {"claim", "prove"} <= set(dir(warpproof))


def test_the_page_lists_each_commands_options():
    assert listed("Commands") == options()


def test_the_page_lists_the_headers_macros():
    defined = set(re.findall(r"(?m)^#define (WP_(?!DETAIL)\w+)\(", (INCLUDE_DIR / "warpproof.cuh").read_text()))
    assert set(re.findall(r"`(WP_\w+)`", section("C++"))) == defined | {"WP_RUN"}


def test_every_released_name_parameter_option_and_macro_remains():
    commands = options()
    for name, *parts in RELEASED:
        if name == "warpproof.cuh":
            assert [part for part in parts if f"`{part}`" not in section("C++")] == []
        elif name in commands:
            assert set(parts) <= commands[name]
        else:
            found = pkgutil.resolve_name(name)
            now = list(inspect.signature(found).parameters.values()) if parts else []
            assert [each.name for each in now if each.name in parts] == parts, name
            added = [each for each in now if each.name not in parts]
            assert [each for each in added if each.default is each.empty] == [], name

"""Flags copied from an nvcc command line."""

import pytest
from typer.main import get_command

from warpproof import UsageError
from warpproof.cli import make_app
from warpproof.cli.groups import Compiling
from warpproof.core.options import CompileOptions


def parsed(line, command="prove"):
    given = get_command(make_app()).commands[command].make_context(command, line.split()).params
    lists = {name: list(given[name] or ()) for name in ("defines", "archs", "flags")}
    return lists["archs"], Compiling(**lists).settings().compile_options(None)[0], given


@pytest.mark.parametrize("command", ["prove", "list", "export", "crosscheck"])
def test_every_command_that_compiles_takes_them(command):
    archs, options, given = parsed("-arch=sm_80 -isystem lib -UA -U B -O3 -ftz=true --define-macro=C a.cu", command)
    assert (archs, list(map(str, given["paths"]))) == (["sm_80"], ["a.cu"])
    assert options == CompileOptions(
        arch="sm_80", defines=("C",), flags=("-isystem=lib", "-UA", "-UB", "-O3", "--ftz=true")
    )


def test_each_gencode_is_an_architecture():
    line = "-gencode arch=compute_80,code=sm_86 -gencode=arch=compute_90a,code=[sm_90a,compute_90a] -arch compute_75"
    assert parsed(line)[0] == ["sm_80", "sm_90a", "sm_75"]


def test_the_value_of_another_option_is_left_alone():
    _, options, given = parsed("-k -O3 -X -arch=sm_80")
    assert (given["keyword"], options.arch, options.flags) == ("-O3", "sm_80", ())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-arch=native", "name one architecture"),
        ("-isystem", "needs a value"),
        ("--arch sm_90 -X -arch=sm_80", "--arch does not agree"),
        ("-X -arch=sm_80 -X -arch=sm_90", "its own --arch"),
        ("-D__CUDA_ARCH__=800", "choose the architecture with --arch"),
        ("-U__CUDA_ARCH__", "choose the architecture with --arch"),
    ],
)
def test_an_unclear_architecture_is_refused(line, message):
    with pytest.raises(UsageError, match=message):
        parsed(line)

"""A counterexample as a regression test, in a file of its own that refers to the code under test."""

import os
import re
import shlex
from dataclasses import replace
from importlib import resources
from pathlib import Path
from string import Template

from warpproof.core.errors import Stopped, UsageError
from warpproof.core.obligation import Task
from warpproof.core.options import CompileOptions
from warpproof.core.results import Counterexample, Result
from warpproof.gpu import launches
from warpproof.prover import counterexamples
from warpproof.replay.evaluation import checks_a_model, named, options_of, source_of, tasks_in

_VALUES_A_LINE = 8


def _from(folder: Path, path: Path) -> Path:
    return Path(os.path.relpath(path.resolve(), folder.resolve()))


def _moved(options: CompileOptions, folder: Path) -> CompileOptions:
    return replace(options, include_dirs=tuple(_from(folder, include) for include in options.include_dirs))


def _python_value(bits: str | list[str]) -> str:
    if isinstance(bits, str):
        return hex(int(bits, 16))
    rows = [", ".join(map(_python_value, bits[i : i + _VALUES_A_LINE])) for i in range(0, len(bits), _VALUES_A_LINE)]
    return (
        f"[{''.join(rows)}]"
        if len(rows) < 2
        else "[\n" + "".join(f"            {row},\n" for row in rows) + "        ]"
    )


def _pytest_file(
    task: Task, source: Path | None, options: CompileOptions, example: Counterexample, folder: Path
) -> str:
    name = task.draft.name
    call = [repr(source and _from(folder, source).as_posix()), repr(name), "inputs"]
    if example.choices:
        call.append(f"choices={[(c.kind, c.serial, c.index, int(c.bits, 16)) for c in example.choices]}")
    if arguments := _moved(options, folder).arguments():
        call.append(f"arguments={arguments}")
    identifier = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
    lines = [
        '"""Written by `warpproof replay`. It fails while the claim fails at these raw bits."""',
        "",
        "from warpproof.testing import assert_holds",
        "\n",
        f"def test_{identifier}():",
        "    inputs = {",
        *(f"        {key!r}: {_python_value(bits)}," for key, bits in example.inputs.items()),
        "    }",
        f"    assert_holds({', '.join(call)})",
    ]
    return "\n".join(lines) + "\n"


def _cuda_argument(argument: launches.Argument) -> list[str]:
    def words(value: int) -> str:
        return ", ".join(f"{value >> low & (2**64 - 1):#x}" for low in range(0, 8 * argument.size, 64))

    length = "" if argument.length is None else f", {argument.length}"
    lines = [f"  arguments.emplace_back({argument.size}{length});  // {argument.name}"]
    set_elements = [(i, value) for i, value in sorted(argument.elements.items()) if value or argument.length is None]
    return lines + [f"  arguments.back().set({index}, {{{words(value)}}});" for index, value in set_elements]


def _cuda_file(task: Task, source: Path | None, options: CompileOptions, example: Counterexample, output: Path) -> str:
    if task.draft.origin != "cuda" or source is None:
        raise UsageError(
            f"{task.draft.name} is not in a .cu file, so no CUDA test could see its repair; write a .py file"
        )
    obligations = task.build().obligations
    obligation = next((each for each in obligations if each.build == example.build), obligations[0])
    assignment, arrays = counterexamples.restore(obligation, example)
    check = counterexamples.first_failure(obligation, assignment, arrays)
    if example.choices or (check is not None and check.kind != "assertion"):
        raise UsageError(
            f"{task.draft.name} fails by undefined behaviour or an outcome that the vendor leaves open, "
            "which a GPU need not show; write a .py file"
        )
    kernel = launches.kernels_in(source, options)[task.draft.name]
    arguments = launches.arguments_at(kernel, obligation, assignment, arrays)
    if not launches.fit_in_memory(arguments):
        raise UsageError(
            f"the input needs an array of more than {launches.MAX_ARRAY_BYTES >> 20} MiB; write a .py file"
        )
    options = _moved(options, output.parent)
    flags = [f"-arch={options.arch}", "-std=c++20", "--expt-relaxed-constexpr"]
    if example.build == "debug":
        flags.append("-G")
    flags += [*(f"-I{folder}" for folder in options.include_dirs), *(f"-D{d}" for d in options.defines), *options.flags]
    template = resources.files(__package__).joinpath("regression.cu.in").read_text()
    return Template(template).substitute(
        flags=shlex.join([*flags, output.name, "-o", output.stem]),
        program=shlex.quote(f"./{output.stem}"),
        macros=launches.grid_macros(obligation, assignment),
        source=_from(output.parent, source).as_posix(),
        arguments="\n".join(line for argument in arguments for line in _cuda_argument(argument)),
        kernel="wp_claim_" + re.sub(r"\[(.*)\]$", r"<\1>", kernel.name),
        shape=", ".join(map(str, kernel.shape)),
    )


def write_test(saved: Result, output: Path) -> None:
    if output.suffix not in (".py", ".cu"):
        raise UsageError(f"{output}: a regression test is a .py or a .cu file")
    if checks_a_model(saved):
        raise UsageError(f"{saved.name} is a check of a model, not a claim; `warpproof crosscheck -k` repeats it")
    if saved.command:
        raise UsageError(f"{saved.name} comes from `warpproof {saved.command[0]}`, so no file has a claim to test")
    assert saved.counterexample is not None
    source, options = source_of(saved), options_of(saved)
    task = named(tasks_in(source, options), saved.name)
    try:
        if output.suffix == ".py":
            text = _pytest_file(task, source, options, saved.counterexample, output.parent)
        else:
            text = _cuda_file(task, source, options, saved.counterexample, output)
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except Stopped as stop:
        raise UsageError(f"{saved.name}: {stop}") from None
    except OSError as error:
        raise UsageError(f"cannot write {output}: {error.strerror}") from None

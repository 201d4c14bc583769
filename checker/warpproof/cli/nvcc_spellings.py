"""Lets a command that compiles take flags as nvcc spells them, so that they can be copied from a build."""

import re
from collections.abc import Iterator
from typing import Any

from typer.core import TyperCommand

from warpproof.core.compiler_flags import WITH_VALUE, architecture_in, one_word
from warpproof.core.errors import UsageError

_PASSED_ON = re.compile(r"-U.+|-O\d|--?(use_fast_math|expt-relaxed-constexpr|(expt-)?extended-lambda)")
# Both builds have line tables, and PTX is never assembled.
_WITHOUT_EFFECT = re.compile(r"-lineinfo|--generate-line-info|-code=.*|-Xptxas=.*")


def _own_spelling(flag: str) -> list[str]:
    if arch := architecture_in(flag):
        return ["--arch", arch]
    if flag.startswith(("-I", "-D")):
        return [flag[:2], flag[2:]]
    return [] if _WITHOUT_EFFECT.fullmatch(flag) else [f"--compiler-flag={flag}"]


def _translated(words: Iterator[str], takes_value: dict[str, bool]) -> Iterator[str]:
    for word in words:
        if word == "--":
            yield from (word, *words)
        elif word in takes_value:
            yield word
            if takes_value[word] and (value := next(words, None)) is not None:
                yield value
        elif word.partition("=")[0] in WITH_VALUE or _PASSED_ON.fullmatch(word) or _WITHOUT_EFFECT.fullmatch(word):
            yield from _own_spelling(one_word(word, words))
        elif re.fullmatch(r"-isystem.+", word):
            yield from _own_spelling(word.replace("-isystem", "-isystem=", 1))
        else:
            yield word


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        takes_value = {name: not getattr(each, "is_flag", False) for each in self.params for name in each.opts}
        if "--compiler-flag" in takes_value:
            options = {name: value for name, value in takes_value.items() if name.startswith("-")}
            try:
                args = list(_translated(iter(args), options))
            except ValueError as error:
                raise UsageError(str(error)) from None
        return super().parse_args(ctx, args)

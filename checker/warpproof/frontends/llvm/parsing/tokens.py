"""One line of IR as tokens."""

import re

from warpproof.core.errors import Unsupported

_TOKEN = re.compile(
    r"""[%@$!c]?"[^"]*" | [%@$!\#][-\w.$\\]+ | 0x[0-9A-Z]+ | -?\d+(?:\.\d*(?:e[-+]\d+)?)?
    | [A-Za-z_][\w.]* | \.\.\. | \S""",
    re.X,
)
END = ""


def unescaped(quoted: str) -> bytes:
    """The bytes between the quotes."""

    def byte(escape: re.Match[bytes]) -> bytes:
        return b"\\" if escape[1] == b"\\" else bytes.fromhex(escape[1].decode())

    return re.sub(rb"\\(\\|[0-9A-Fa-f]{2})", byte, quoted[quoted.index('"') + 1 : -1].encode())


def name_of(token: str) -> str:
    """Of %x, @x or @"x"."""
    return token[1:].strip('"')


class Tokens:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = [*_TOKEN.findall(text), END, END]
        self._place = 0

    def peek(self, ahead: int = 0) -> str:
        return self._tokens[self._place + ahead]

    def refusal(self) -> Unsupported:
        rest = " ".join(self._tokens[self._place : self._place + 6]).strip()
        return Unsupported(f"there is no model of the LLVM IR at `{rest or 'the end of a line'}`")

    def take(self) -> str:
        if self.peek() == END:
            raise self.refusal()
        self._place += 1
        return self._tokens[self._place - 1]

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self._place += found
        return found

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self.accept(token):
                raise self.refusal()

    def at_number(self) -> bool:
        return self.peek().removeprefix("-").isdigit()

    def number(self) -> int:
        if not self.at_number():
            raise self.refusal()
        return int(self.take())

    def bracketed(self) -> tuple[str, ...]:
        """What lies between the parenthesis that comes next and its partner."""
        self.expect("(")
        depth, inside = 1, list[str]()
        while True:
            token = self.take()
            depth += (token == "(") - (token == ")")
            if depth == 0:
                return tuple(inside)
            inside.append(token)

    def address_space(self) -> int:
        if not self.accept("addrspace"):
            return 0
        self.expect("(")
        space = self.number()
        self.expect(")")
        return space

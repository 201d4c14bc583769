"""What is asked about a header."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Request:
    command: str
    headers: tuple[Path, ...]
    instances: tuple[str, ...] = ()  # of templates, such as "ceil_div<int>"
    revision: str = ""  # a commit, whose version of the header is the old one
    other_arch: str = ""  # for which the header is the new one

"""The manual's pages, and their parts."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tests.conftest import ROOT

DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])
_BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    text: str
    file_name: str | None  # given at the end of the sentence before it, as in "Save this as `plan.csv`:"


def read(page: str | Path) -> str:
    return (DOCS / page).read_text(encoding="utf-8")


def name_of(page: Path) -> str:
    return page.relative_to(ROOT).as_posix()


def prose(page: str | Path) -> str:
    return _BLOCK.sub("", read(page))


def blocks(page: str | Path) -> Iterator[Block]:
    text = read(page)
    for block in _BLOCK.finditer(text):
        named = re.search(r"\sas\s`([\w.]+)`:\s+\Z", text[: block.start()])
        yield Block(block[2], block[3], named and named[1])


def commands(script: str) -> list[list[str]]:
    """The arguments of each `fadecast` command in a shell script."""
    lines = re.findall(r"^ *(?:\w+=\S+ )*fadecast (.*)", script.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]

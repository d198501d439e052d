"""The README and the pages under docs/, parsed."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


class Block(NamedTuple):
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def name_of(page):
    return str(page.relative_to(ROOT))


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def spans(page, *kinds):
    return [child for token in tokens(page) for child in token.children or () if child.type in kinds]


def blocks(*languages):
    """With no language, all of them."""
    return [
        Block(name_of(page), token.map[0] + 1, token.info, token.content)
        for page in PAGES
        for token in tokens(page)
        if token.type == "fence" and (token.info in languages or not languages)
    ]

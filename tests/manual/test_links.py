import re
from itertools import pairwise
from urllib.parse import urlsplit

import pytest

from tests.manual.pages import PAGES, ROOT, name_of, spans, tokens

FOLDERS = "benchmarks|deploy|docs|examples|fairlog|tests|tools"


def anchors(page):
    """As GitHub makes them."""
    titles = [title.content for opening, title in pairwise(tokens(page)) if opening.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each relative link and picture."""
    for span in spans(page, "link_open", "image"):
        address = urlsplit(span.attrs.get("href") or span.attrs["src"])
        if not address.scheme:
            yield (page.parent / address.path).resolve() if address.path else page, address.fragment


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_anchors_resolve(page):
    broken = [
        (file, anchor) for file, anchor in links(page) if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    linked = {file for file, _ in links(ROOT / "README.md")}
    assert not set(ROOT.glob("docs/**/*.md")) - linked


def test_the_files_that_the_manual_and_the_source_name_exist():
    path = rf"(?<![\w/.-])(?:{FOLDERS})/[\w/.-]*(?:\.(?:py|md|yaml|sql)\b|/(?=`))"
    named = {name for page in PAGES for name in re.findall(path, page.read_text())}
    named |= {
        name for file in ROOT.glob("fairlog/**/*.py") for name in re.findall(r"docs/[\w/]+\.md", file.read_text())
    }
    assert len(named) > 20
    assert [name for name in named if not (ROOT / name).exists() and "/ID/" not in name] == []

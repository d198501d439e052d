"""The pieces of a page."""

import re


def table(headings, rows):
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def code(text):
    return f"`{text}`" if text else ""


def listed(words):
    return ", ".join(map(code, words))


def prose(text):
    """Plain text on one line, with nothing outside its code spans that would be taken for markup."""
    return re.sub(r"(`[^`]*`)|([<*~])", lambda found: found[1] or "\\" + found[2], " ".join((text or "").split()))

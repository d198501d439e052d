"""The pages of docs/reference, made from the code. `make docs` writes them."""

from pathlib import Path

from tools.reference import commands, events, keys, sql

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
NOTICE = "<!-- Written by `make docs`. To change it, change the code that it describes. -->"
PAGES = {
    "commands.md": commands.page,
    "jobs.md": keys.job_page,
    "configuration.md": keys.configuration_page,
    "events.md": events.page,
    "sql.md": sql.page,
}


def text_of(name):
    return "\n\n".join([NOTICE, *filter(None, PAGES[name]())]) + "\n"

import re

import pytest

from fairlog.events.requests.raw import json_schema
from tools.reference import FOLDER, PAGES, text_of

# Written as their own projects describe them.
BORROWED = {"AffinityRequest", "NodeAffinity", "NodeSelector", "Term", "Expression", "FieldExpression"}
BORROWED |= {"Hints", "Gradients", "Timing"}


@pytest.mark.parametrize("name", PAGES)
def test_the_page_is_current(name):
    assert (FOLDER / name).read_text() == text_of(name), "run `make docs`"


def test_no_model_is_left_out():
    text = "".join((FOLDER / name).read_text() for name in PAGES)
    missing = [
        f"{model}.{key}"
        for model, schema in json_schema()["$defs"].items()
        for key, field in schema.get("properties", {}).items()
        if model not in BORROWED and key != "type" and field.get("description", f"no word on {key}") not in text
    ]
    assert not missing


def test_no_usage_line_doubles_the_marks_that_typer_adds():
    assert not re.findall(r"^`fairlog .*(?:\[\[|\.\.\.[]}]).*", text_of("commands.md"), re.MULTILINE)

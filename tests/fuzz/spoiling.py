"""Strategies that spoil good input a little, so that it gets past the first check."""

import copy
import re

from hypothesis import strategies as st

WORDS = [
    *("", " ", "-", "0", "-1", "0.0001", "1e3", "1e999", "9" * 15, "9" * 400, "nan", "inf", "1/0", "1:30", "100Ei"),
    *("²", "٣", "ß", "\0", "\ud800", "\n", "\t", '"', "'", "|", ",", ";", "=", "a/b", "a b", "%", "{", "x" * 300),
    *("null", "true", "default", "cpu", "gpu", "name", "0001-01-01T00:00+23:59", "9999-12-31", "36500d"),
]
NUMBERS = [0, 1, 3, -1, 2**31, 2**63, 2**64, 10**400, 0.5, -0.0, 1e-320, 1e308, float("nan"), float("inf")]
words = st.sampled_from(WORDS) | st.text(max_size=6)
scalars = st.sampled_from([None, True, False, *NUMBERS]) | words
values = scalars | st.recursive(
    scalars, lambda each: st.lists(each, max_size=2) | st.dictionaries(words, each, max_size=2), max_leaves=3
)


def _places(value):
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(each, dict | list):
            yield from _places(each)


def _unshared(value):
    if isinstance(value, dict):
        return {key: _unshared(each) for key, each in value.items()}
    return list(map(_unshared, value)) if isinstance(value, list) else value


@st.composite
def documents(draw, seeds):
    """With a value or two replaced, removed, renamed or copied from elsewhere."""
    document = _unshared(draw(st.sampled_from(seeds)))
    for _ in range(draw(st.integers(1, 2))):
        if not (places := list(_places(document))):
            break
        (holder, key), (source, other) = (places[draw(st.integers(0, len(places) - 1))] for _ in range(2))
        way = draw(st.sampled_from(["replace", "replace", "replace", "remove", "rename", "copy"]))
        if way == "remove":
            del holder[key]
        elif way == "rename" and isinstance(holder, dict):
            holder[draw(words | st.just(str(other)))] = holder.pop(key)
        else:
            holder[key] = copy.deepcopy(source[other]) if way == "copy" else draw(values)
    return document


@st.composite
def texts(draw, seeds):
    """With a few words or separators replaced, or cut short."""
    parts = re.split(r"(\W)", draw(st.sampled_from(seeds)))
    for _ in range(draw(st.integers(1, 3))):
        parts[draw(st.integers(0, len(parts) - 1))] = draw(words)
    return "".join(parts[: draw(st.none() | st.none() | st.integers(0, len(parts)))])

import json
from pathlib import Path

import pytest

from fairlog.errors import BadInput
from fairlog.events.specs import unpack_payload
from fairlog.ingester.files import load_documents, load_lines
from fairlog.ingester.submission import of_config, of_events, of_jobs

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def write(tmp_path):
    def write(content):
        (file := tmp_path / "f.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return write


@pytest.mark.parametrize(
    "word", ["n", "no", "on", "True", "true", "010", "1:30", "1e3", "1.10", "1.5", "7", "-0", "0x1F"]
)
def test_text_is_kept_as_it_was_written(write, word):
    file = write(f"name: {word}\ncommand: [echo, {word}]\nenv:\n  X: {word}\nlabels:\n  {word}: {word}\n")
    [event] = of_jobs(file, "me").expansion.events
    assert (event.name, event.labels) == (word, ((word, word),))
    assert unpack_payload(event.payload) == {"command": ["echo", word], "env": {"X": word}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["name: é\r\ncount: 2\r\n", '{\r\n\t"name": "é",\r\n\t"count": 2\r\n}'])
def test_files_as_people_save_them(write, text, encoding):
    assert load_documents(write(text.encode(encoding)))[0].data == {"name": "é", "count": 2}


def test_documents_lists_anchors_and_merges(write):
    file = write("---\n- &a {name: a, command: x, priority: 3}\n- {<<: *a, name: b}\n---\n---\nname: c\ncommand: y\n")
    assert [(e.name, e.priority) for e in of_jobs(file, "me").expansion.events] == [("a", 3), ("b", 3), ("c", 0)]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("command: a\n---\n- command: a\n- command: a\n  resources:\n    cpu: x\n", "line 6: [1].resources.cpu: "),
        (json.dumps({"command": "a", "nme": "b"}, indent="\t"), "line 3: nme: unknown key; did you mean name?"),
        ("name: a\n", "line 1: command: a job needs a command or an image"),
        ("command: a\ncommand: b\n", "line 2: command: this key is given twice"),
        ('{"command": "a",\n"command": "b"}', "line 2: command: this key is given twice"),
        ("command: a\nenv: {A: hunter2\n", "not valid YAML"),
        ("command: a\nenv:\n  A: !hunter2\n", "line 3: a value that starts with !"),
        ("command: a\nenv:\n  A: *hunter2\n", "line 3: no anchor"),
        ("&a [*a]", "no anchor"),
        ("command: a\nenv:\n\tA: hunter2\n", "line 3 is indented with a tab"),
        ("name:\xa0a\ncommand: b\n", "line 1 holds a no-break space"),
        ("command: a\0", "control character"),
        ("just words", "expected keys and values"),
        ("# nothing\n", "the file is empty"),
        ("[]", "holds nothing"),
        (b"command: a\nname: \xe9\n", "line 2: not UTF-8"),
        pytest.param(BOMB, "aliases stand for more than", id="aliases"),
        pytest.param("[" * 100_000, "nest", id="nesting"),
        ("- " * 40 + "x", "nested more than 32 deep"),
        pytest.param('{"command": "a", "priority": ' + "9" * 5000 + "}", "priority: ", id="digits"),
    ],
)
def test_a_fault_names_its_place(write, content, message):
    with pytest.raises(BadInput) as raised:
        of_jobs(write(content), "me")
    assert "f.yaml" in str(raised.value)
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_a_missing_file_or_a_folder(tmp_path):
    for path in (tmp_path, tmp_path / "none"):
        with pytest.raises(BadInput, match=r"directory"):
            load_documents(path)


def test_json_lines(write):
    good = '{"type": "job_submitted", "command": "a\u2028b"}\r\n\r\n'
    assert len(load_lines(write("\ufeff" + good * 2))) == 2
    assert len(of_events(write(f"[{good},{good}]"), "me").requests) == 2
    with pytest.raises(BadInput, match="line 3: not valid JSON"):
        of_events(write(good + "{"), "me")
    with pytest.raises(BadInput, match="line 3: type: unknown type; did you mean job_cancelled"):
        of_events(write(good + '{"type": "job_canceled"}'), "me")


def test_several_config_documents_are_one_change(write):
    one = "config: {priority_classes: {c: {priority: 1}}}\nqueues: [{name: a, weight: 2, state: open}]"
    two = "config: {priority_classes: {c: {preempts: no}}}\nqueues: [{name: a, state: closed}]"
    [event] = of_config(write(f"{one}\n---\n{two}"), "me").expansion.events
    assert event.config == {"priority_classes": {"c": {"priority": 1, "preempts": False}}}
    assert event.queues == ({"name": "a", "weight": (2, 1), "state": "closed"},)


def test_the_examples_are_valid():
    assert len(of_config(EXAMPLES / "queues.yaml", "me").expansion.events[0].queues) == 4
    for name, jobs in {"hello": 1, "pipeline": 6, "gang": 1}.items():
        assert len(of_jobs(EXAMPLES / f"{name}.yaml", "me").expansion.events) == jobs

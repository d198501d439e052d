"""What holds for every format."""

import copy
import json
import random
import re

import pytest
import yaml

from fairlog import Client
from fairlog.errors import BadInput
from fairlog.ingester.formats.conversion import without_env_values
from fairlog.ingester.submission import convert_jobs, of_config, of_converted
from tests.support.command_line import CommandLine
from tests.support.logs import inputs
from tests.support.peer_files import FILES, change_of, jobs_of, manifest, needs_of, notes_of, pod_spec, volcano_job

SAMPLES = sorted(FILES.iterdir())
QUEUE = manifest("scheduling.volcano.sh/v1beta1", "Queue", "physics", weight=2, capability={"cpu": 9})
POD = manifest("v1", "Pod", "pod", **pod_spec())


def quoted(value):
    if isinstance(value, dict):
        return {key: quoted(each) for key, each in value.items()}
    return [quoted(each) for each in value] if isinstance(value, list) else str(value).replace("False", "false")


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_file_means_the_same_however_it_was_saved(sample, tmp_path):
    text = sample.read_text()
    data = yaml.safe_load(text)
    saved = [
        "\ufeff" + text.replace("\n", "\r\n"),
        "# first\n---\n" + text.replace("\n", "  # why\n") + "---\n",
        json.dumps(data, indent="\t", sort_keys=True),
        yaml.safe_dump(quoted(data)),
    ]
    expected = [job[1:] for job in jobs_of(sample, image="x")]
    for each in saved:
        (file := tmp_path / "file").write_bytes(each.encode())
        assert [job[1:] for job in jobs_of(file, image="x")] == expected


def test_any_damage_is_bad_input_that_shows_no_environment_value():
    rng = random.Random(8)
    batch = manifest("batch/v1", "Job", completions=2, completionMode="Indexed", template={"spec": pod_spec()})
    step = {"name": "a", "patch": {"jobSpec": {"queue": "q"}}, "dependsOn": {"targets": []}}
    flow = [
        manifest("flow.volcano.sh/v1alpha1", "JobFlow", flows=[step]),
        manifest("flow.volcano.sh/v1alpha1", "JobTemplate", "a", **volcano_job()["spec"]),
    ]
    samples = [[yaml.safe_load(path.read_text())] for path in SAMPLES] + [[batch], [POD], [QUEUE], flow]
    refused = 0
    for _ in range(600):
        documents = copy.deepcopy(sample := rng.choice(samples))
        holder, key = rng.choice(list(places(documents)))
        holder[key] = rng.choice([None, "", "x y", -1, 0, 10**30, 1.5, True, [], [None], [[]], {}, {"a": {}}])
        try:
            if sample == [QUEUE]:
                of_config(documents, "me")
            else:
                of_converted(conversion := convert_jobs(documents), "me")
                said = [*map(str, conversion.notes), *map(str, conversion.needs)]
                shown = [without_env_values(each.document.data) for each in conversion.requests]
                assert "hunter2" not in repr([said, shown])
        except BadInput as error:
            refused += 1
            assert "hunter2" not in str(error)
    assert 200 < refused < 550


def test_one_file_can_go_through_both_commands():
    mixed = [QUEUE, {"name": "own", "command": "true"}, POD, {"queues": [{"name": "other"}]}]
    assert [job.name for job in jobs_of(*mixed)] == ["own", "pod"]
    assert [queue["name"] for queue in change_of(*mixed).queues] == ["physics", "other"]
    assert notes_of(*mixed) == ["[0]: left out: queues and configuration go through `fairlog apply`"]
    assert "fairlog apply" in needs_of(QUEUE)[0]
    with pytest.raises(BadInput, match="jobs go through `fairlog submit`"):
        change_of(POD)


def test_another_kind_is_refused_by_name():
    assert "Deployment of apps/v1 is not supported" in needs_of(POD, manifest("apps/v1", "Deployment"))[0]
    assert "did you mean Job of batch/v1?" in needs_of(manifest("batch/v1", "job"))[0]


def test_a_fault_names_its_line_in_the_file_as_written(tmp_path):
    text = (FILES / "volcano-tensorflow.yaml").read_text().replace("containerPort: 5000", "containerPort: many")
    (file := tmp_path / "job.yaml").write_text(text)
    place = "job.yaml, line 24: spec.tasks[0].template.spec.containers[0].ports[0].containerPort"
    with pytest.raises(BadInput, match=re.escape(place)):
        jobs_of(file)


def test_the_client_warns_of_notes_and_stores_nothing_while_anything_is_needed(tmp_path):
    with Client(tmp_path / "log") as client:
        with pytest.raises(BadInput, match=r"(?s)plugins\.ray.*plugins\.ssh"):
            client.submit(POD, volcano_job(plugins={"ssh": [], "ray": []}))
        assert not (tmp_path / "log").exists()
        with pytest.warns(UserWarning, match="schedulerName: has no effect"):
            client.submit(volcano_job(schedulerName="volcano"))
        assert [event.name for event in inputs(client.log)] == ["thing"]


def test_a_dry_run_shows_the_conversion_and_all_that_is_needed(tmp_path):
    with CommandLine(str(tmp_path / "log"), tmp_path) as cli:
        host = manifest("v1", "Pod", **pod_spec(hostNetwork=True, priorityClassName="high"))
        done = cli("submit", "--dry-run", *map(str, SAMPLES), "-", input=json.dumps(host), code=1)
        assert "topology_key: rack" in done.stdout
        assert "hunter2" not in done.stdout + done.stderr
        needs = [line for line in done.stderr.splitlines() if line.startswith("needs: ")]
        for need, words in zip(
            needs, ["--image", "queue named physics", "class named high", "hostNetwork"], strict=True
        ):
            assert words in need
        assert not (tmp_path / "log").exists()

        with Client(cli.address) as client:
            client.apply(QUEUE)
        rows = cli.rows("submit", "--dry-run", "--image=birds:3", *map(str, SAMPLES))
        assert [(row["job"]["name"], row["verdict"], row["needs"]) for row in rows] == [
            (name, "waits", []) for name in ("birds", "solver", "digits")
        ]
        assert "hunter2" not in repr(rows)

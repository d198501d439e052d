import io
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx2
import pyarrow.parquet
import pytest

from tests.support.tools import eventually

SECRET = "hunter2-in-env"
MARKUP = "<img src=x onerror=alert(1)>"


def messages(lines):
    for line in lines:
        if line.startswith("event: "):
            kind = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield kind, json.loads(line.removeprefix("data: "))


def test_a_preemption_can_be_read_from_every_side_and_in_the_past(api):
    api.write("queues", {"config": {"priority_classes": {"urgent": {"priority": 100_000}}}})
    keys = {"queue": "ops", "resources": {"gpu": 2}, "grace_period": 0}
    victim = api.submit(command=f"echo '{MARKUP}'; exec sleep 600", env={"KEY": SECRET}, **keys)
    eventually(lambda: api.read(f"jobs/{victim}/output")["data"] == MARKUP + "\n")
    before = api.read("history")["last"]
    claimant = api.submit(name="claimant", command="exec sleep 600", priority_class="urgent", **keys)
    api.until(claimant, "running")

    page = api.read(f"jobs/{victim}")
    [preemption] = page["preempted_by"]
    assert (preemption["claimant_job_id"], preemption["claimant_name"]) == (claimant, "claimant")
    assert page["job"]["why"].startswith("preempted; ")
    assert [(pod["lease"], pod["attempt"], pod["end_reason"]) for pod in page["pods"]] == [(0, 1, "preempted")]
    explanation = api.read(f"jobs/{victim}/explanation")
    assert "preempted" in explanation["summary"]
    assert SECRET not in json.dumps([page, explanation]) + api.get("events?after=0&follow=false").text
    cycle = preemption["cycle"]
    assert "job_preempted" in [step["type"] for step in api.read("decisions", cycle=cycle)["steps"]]
    whatif = api.write("whatif", {"add_nodes": 1}, cycle=cycle)
    assert victim in [each["job_id"] for each in whatif["differences"]]

    def on_node(**moment):
        return {pod["job_id"] for pod in api.read("nodes", **moment)["nodes"][0]["pods"]} & {victim, claimant}

    assert [on_node(), on_node(cycle=before["cycle"]), on_node()] == [{claimant}, {victim}, {claimant}]
    assert api.read("nodes", cycle=cycle)["holds"][0]["node_names"] == ["here"]
    assert api.read(f"jobs/{victim}", at=before["time"])["job"]["state"] == "running"
    assert api.get(f"jobs/{claimant}", params={"cycle": before["cycle"]}).status_code == 400
    assert api.read("audits/preempted-by", job=victim)["total"] == 1
    assert api.read("audits/preempted-by", job=victim, cycle=before["cycle"])["total"] == 0
    [series] = [each for each in api.read("overview", points=50)["queue_series"] if each["queue"] == "ops"]
    assert (series["share"][0], series["share"][-1]) == (0, 1)
    [queue] = [each for each in api.read("queues")["queues"] if each["queue"] == "ops"]
    assert (queue["running"], queue["queued"], queue["shares"][0]["gpu"]) == (1, 1, 2)
    metrics = api.get(str(api.base_url.join("/metrics"))).text
    assert 'fairlog_queue_preemptions_total{queue="ops"} 1.0' in metrics
    assert 'fairlog_queue_demand{pool="default",queue="ops",resource="gpu"} 4.0' in metrics
    assert "fairlog_cycle_duration_seconds_count 0.0" not in metrics
    api.write("jobs/cancel", {"queue": "ops"})


@pytest.mark.parametrize("sort", ["-submitted_at", "priority", "-name", "started_at"])
def test_cursors_give_each_job_once_while_more_arrive(api, sort):
    job = {"command": "true", "job_set": f"pages{sort}", "resources": {"cpu": 99}}
    first = api.write("jobs", [{**job, "priority": number % 2} for number in range(5)])["outcomes"]
    page = api.read("jobs", job_set=job["job_set"], sort=sort, limit=3)
    late = api.submit(**job)
    rest = api.read("jobs", job_set=job["job_set"], sort=sort, limit=3, cursor=page["next"])
    listed = [each for each in page["jobs"] + rest["jobs"] if each["job_id"] != late]
    assert sorted(each["job_id"] for each in listed) == sorted(each["job_id"] for each in first)
    keys = [each[sort.lstrip("-")] or 0 for each in listed]
    assert keys == sorted(keys, reverse=sort.startswith("-"))
    assert rest["next"] is None


def test_bulk_changes_show_in_filters_and_groups(api):
    job = {"command": "true", "job_set": "bulk", "resources": {"cpu": 99}}
    api.write("jobs", [{**job, "queue": "vision", "labels": {"team": "a=b"}, "count": 2}, {**job, "name": "Odd-One/1"}])
    api.write("jobs/reprioritize", {"job_set": "bulk", "labels": {"team": "a=b"}, "priority": 7})
    api.write("jobs/cancel", {"job_set": "bulk", "queue": "default"})
    assert [each["priority"] for each in api.read("jobs", queue="lab", label="team=a=b")["jobs"]] == [7, 7]
    assert [each["state"] for each in api.read("jobs", search="odd-o")["jobs"]] == ["cancelled"]
    assert api.state_of("Odd-One%2F1") == "cancelled"
    counted = api.read("jobs/groups", job_set="bulk", by="queue")
    assert counted["total"] == 3
    assert [(each["value"], each["cancelled"]) for each in counted["groups"]] == [("vision", 0), ("default", 1)]


def test_a_submission_is_safe_to_repeat(api):
    jobs = [{"name": "one", "command": "true", "count": 2}, {"command": "true", "depends_on": ["one"]}]
    first, again, other = (api.post("jobs", json=jobs, headers={"Idempotency-Key": key}).json() for key in "aab")
    assert {each["status"] for each in first["outcomes"] + other["outcomes"]} == {"accepted"}
    assert [(each["status"], each["job_id"]) for each in again["outcomes"]] == [
        ("duplicate", each["job_id"]) for each in first["outcomes"]
    ]


def test_a_job_is_found_by_its_client_id_and_no_filter_is_ignored(api):
    wanted, _ = api.submit(client_id="build-7"), api.submit(client_id="build-8")
    assert [job["job_id"] for job in api.read("jobs", client_id="build-7")["jobs"]] == [wanted]
    for path in ("jobs", "jobs/groups"):
        assert "did you mean client_id" in api.get(path, params={"clientid": "build-7"}).json()["error"]


def test_submissions_made_together_each_get_their_own_outcomes(api):
    def submit(number):
        job = {"name": f"crowd{number}", "count": 1 + number % 3, "queue": "nowhere" if number % 4 else "other"}
        response = api.post(
            "jobs", json={**job, "command": "true", "resources": {"cpu": "many" if number == 5 else 99}}
        )
        return [(each["name"], each["status"]) for each in response.json().get("outcomes", ())]

    with ThreadPoolExecutor(16) as pool:
        for number, outcomes in enumerate(pool.map(submit, range(32))):
            names = [f"crowd{number}-{index}" for index in range(1 + number % 3)] * (number != 5)
            assert outcomes == [(name, "rejected" if number % 4 else "accepted") for name in names]


def test_the_stream_resumes_without_gaps_and_ends_with_its_token(served, api):
    reader = served.caller("streamer", "read")
    *past, (_, reached) = messages(reader.get("events?after=0&follow=false").text.splitlines())
    assert [event["position"] for _, event in past] == list(range(1, reached["position"] + 1))
    job = api.submit()
    with reader.stream("GET", "events?after=0", headers={"Last-Event-ID": str(reached["position"])}) as stream:
        seen = []
        for kind, event in messages(stream.iter_lines()):
            seen += [event] * (kind == "event")
            if event.get("type") == "job_ended" and event["job_id"] == job:
                served.tokens.revoke("streamer")
    assert [event["position"] - reached["position"] for event in seen] == list(range(1, len(seen) + 1))
    assert reader.get("me").status_code == 401


def test_downloads_keep_text_as_text(api):
    query = {
        "query": "SELECT $text AS text, 170141183460469231731687303715884105727 AS huge",
        "parameters": {"text": "=1"},
    }
    assert api.write("sql", query)["rows"] == [["=1", 2**127 - 1]]
    assert api.post("sql?format=csv", json=query).text.splitlines()[1].startswith("'=1,")
    parquet = api.post("sql?format=parquet", json={"query": "SELECT 1 AS one"})
    assert pyarrow.parquet.read_table(io.BytesIO(parquet.content)).to_pylist() == [{"one": 1}]
    assert "attachment" in parquet.headers["content-disposition"]


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("jobs", [{"command": "true"}, {"command": "true", "resources": {"cpu": "many"}}], "[1].resources.cpu"),
        ("jobs", {"command": "true", "sender": "someone"}, "sender"),
        ("jobs", b'{"command": ', "body"),
        ("jobs", b"\xff", "body"),
        ("jobs", b"[" * 100_000, "body"),
        ("jobs/cancel", {"job_ids": []}, "job_ids"),
        ("jobs/reprioritize", {"queue": "lab"}, "priority"),
        ("sql", {"query": "DROP VIEW jobs"}, "query"),
        ("sql", b'{"query": "SELECT $1", "parameters": %b}' % (b"[" * 900 + b"]" * 900), "body"),
        ("whatif", b'{"change": {"nodes": %b}}' % (b"[" * 900 + b"]" * 900), "body"),
        ("sql", b'{"query": "SELECT $a", "parameters": {"a": "\\ud800"}}', "query"),
        ("whatif", {"change": "queues: [{name: lab, weight: -1}]"}, "queues[0].weight"),
        ("whatif", {"change": "a\ud800"}, "change"),
        ("jobs?cursor=x", None, "cursor"),
        ("jobs?state=lost", None, "state"),
        ("jobs?cycle=99999999", None, "cycle"),
        ("nodes?at=teatime", None, "at"),
        ("events?after=99999999", None, "after"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_an_error_names_its_field(api, path, body, field):
    content = body if isinstance(body, bytes) else json.dumps(body)
    response = api.post(path, content=content) if body else api.get(path)
    assert (response.status_code, response.json()["field"]) == (400, field), response.text


def test_broken_json_is_placed_by_line_and_column(api):
    error = api.post("jobs", content=b'{\n "command": "a"\n "name": "b"\n}').json()["error"]
    assert error == "body: line 3: not valid JSON: Expecting ',' delimiter at column 2"


def test_no_text_in_a_body_is_taken_for_a_file(api, tmp_path):
    (job := tmp_path / "job.json").write_text('{"command": "true"}')
    (event := tmp_path / "event.json").write_text('{"type": "job_cancelled", "job_set": "none"}')
    (config := tmp_path / "config.json").write_text('{"queues": [{"name": "lab"}]}')
    for path, file in (("jobs", job), ("events", event), ("queues", config)):
        for body in (str(file), [str(file)], [[str(file)]]):
            assert api.post(path, json=body).status_code == 400
    assert api.post("whatif", json={"change": str(config)}).status_code == 400
    assert api.post("sql", json={"query": f"FROM read_text('{job}')"}).status_code == 400


def test_slow_queries_and_a_stalled_stream_hold_up_nobody(served, api):
    hog, address = served.caller("hog", "read"), urlsplit(served.url)
    slow = {"query": "SELECT sleep_ms(4000)"}
    queries = [threading.Thread(target=hog.write, args=["sql", slow]) for _ in range(2)]
    with socket.create_connection((address.hostname, address.port)) as stalled:
        stalled.sendall(f"GET /api/v1/events?after=0 HTTP/1.1\r\nAuthorization: Bearer {hog.token}\r\n\r\n".encode())
        for each in queries:
            each.start()
        api.submit()
        assert httpx2.get(f"{served.url}/healthz", trust_env=False).text == "ok\n"
        assert all(each.is_alive() for each in queries)
        assert api.write("sql", {"query": "SELECT 1"})["rows"] == [[1]]
    for each in queries:
        each.join()

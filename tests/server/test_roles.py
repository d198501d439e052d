import os
import re

import httpx2
import pytest

WAITS = {"command": "true", "resources": {"cpu": 99}}


@pytest.fixture(scope="module")
def alice(served):
    return served.caller("alice", "submit", "lab")


def routes(api):
    for path, methods in api.read("openapi.json")["paths"].items():
        path = re.sub(r"\{\w+\}", "cordon", path).removeprefix("/api/v1")
        yield from ((method, path) for method in methods)


def test_every_route_needs_a_token_in_the_header(served, api):
    with httpx2.Client(base_url=served.url, trust_env=False) as stranger:
        paths = [(method, f"/api/v1{path}") for method, path in routes(api)]
        for method, path in [*paths, ("get", "/metrics"), ("get", "/api/v1/openapi.json"), ("options", "/api/v1/jobs")]:
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": f"token={api.token}"}):
                response = stranger.request(method, path, headers=headers, params={"token": api.token})
                assert response.status_code == 401
        for response in (stranger.get("/"), api.get("me", headers={"Origin": "https://example.org"})):
            assert "default-src 'self'" in response.headers["content-security-policy"]
            assert not [name for name in response.headers if name.startswith(("access-control", "set-cookie"))]


def test_a_reader_changes_nothing(served, api):
    reader = served.caller("reader", "read")
    writes = [path for method, path in routes(api) if method == "post"]
    allowed = [path for path in writes if reader.post(path, json=[]).status_code != 403]
    assert sorted(allowed) == ["/jobs/updates", "/sql", "/whatif"]


def test_a_submitter_works_in_its_queues_under_its_own_name(alice):
    job = alice.submit(queue="vision", command="echo mine")
    alice.until(alice.submit(queue="vision", depends_on=[job]), "succeeded")
    assert alice.read(f"jobs/{job}")["job"]["user"] == "alice"
    assert alice.read(f"jobs/{job}/output")["data"] == "mine\n"


@pytest.mark.parametrize("keys", [{}, {"queue": None}])
def test_a_job_that_names_no_queue_goes_to_its_submitters_only_one(served, keys):
    bob = served.caller(f"bob{len(keys)}", "submit", "ops")
    assert bob.read(f"jobs/{bob.submit(**keys)}")["job"]["queue"] == "ops"
    both = served.caller(f"both{len(keys)}", "submit", "ops", "other")
    assert both.post("jobs", json={"command": "true", **keys}).status_code == 403


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a pod under another account")
def test_a_submitter_with_no_account_does_not_get_roots(served):
    stranger = served.caller("stranger", "submit", "ops")
    kinds = [{}, {"drop_root": False}, {"count": 1}, {"tasks": [{"name": "only"}]}]
    jobs = [{"type": "job_submitted", "command": "id -u", **keys} for keys in kinds]
    outcomes = [each for route in ("jobs", "events") for each in stranger.post(route, json=jobs).json()["outcomes"]]
    assert len(outcomes) == 8
    for outcome in outcomes:
        stranger.until(outcome["job_id"], "succeeded")
        assert stranger.read(f"jobs/{outcome['job_id']}/output")["data"] == "65534\n"


def test_a_submitter_cannot_touch_other_queues(api, alice):
    theirs = api.submit(queue="other", name="theirs", client_id="same", job_set="shared", **WAITS)
    mine = alice.submit(queue="vision", client_id="same", job_set="shared", **WAITS)
    own = {"command": "true", "queue": "vision"}
    refused = [
        ("jobs", {"command": "true", "queue": "default"}),
        ("jobs", [own, {**own, "queue": "other"}]),
        ("jobs", {**own, "depends_on": [theirs]}),
        ("jobs/cancel", {"job_id": theirs}),
        ("jobs/cancel", {"job_ids": [mine, theirs], "queue": "lab"}),
        ("jobs/cancel", {"queue": "other"}),
        ("jobs/reprioritize", {"job_ids": [theirs], "priority": 1}),
        ("events", {"type": "job_submitted", **own, "sender": "root"}),
        ("events", {"type": "job_cancelled", "job_id": theirs}),
        ("events", {"type": "pod_ended", "job_id": theirs, "lease": 0, "outcome": "failed"}),
        ("events", {"type": "curve_reported", "job_id": theirs, "progress": 0.5}),
        ("queues", {"queues": [{"name": "other", "parent": "lab"}]}),
        ("nodes/here/drain", None),
    ]
    assert [(path, body) for path, body in refused if alice.post(path, json=body).status_code != 403] == []
    assert {alice.get(f"jobs/{word}/output").status_code for word in (theirs, theirs[:8], "theirs")} == {403}
    assert alice.post("jobs/cancel", json={"job_id": "j" + "0" * 16}).status_code == 404  # it might be anyone's
    alice.write("jobs/reprioritize", {"job_set": "shared", "priority": 5})
    for selector in ({"client_id": "same"}, {"job_set": "shared"}, {"state": "pending"}, {"namespace": "default"}):
        alice.write("jobs/cancel", selector)
    found = {job["job_id"]: (job["state"], job["priority"]) for job in api.read("jobs", job_set="shared")["jobs"]}
    assert found == {mine: ("cancelled", 5), theirs: ("pending", 0)}

import json
import sys

import httpx2

from fairlog.executors.supervisor import supervisor_url
from tests.support.tools import eventually

# The calls that the library makes, from the variables that it reads.
TRAINER = """
import json, os, time, urllib.request as web
url, job, group = (os.environ["ADAPTDL_" + name] for name in ("SUPERVISOR_URL", "JOB_ID", "NUM_RESTARTS"))
hosts = json.load(web.urlopen(f"{url}/discover/{job}/{group}?timeout=60"))
print(json.dumps([hosts, url, os.environ["ADAPTDL_SCHED_VERSION"]]), flush=True)
time.sleep(600)
"""
HINTS = {
    "initBatchSize": 8,
    "maxBatchSize": 64,
    "localBszBounds": [8, 16],
    "maxProfiledReplicas": 1,
    "gradParams": None,
}


def test_a_job_discovers_its_replicas_and_sends_hints_for_itself_alone(api):
    job = api.submit(command=[sys.executable, "-c", TRAINER], replicas=2, frameworks={"adaptdl": {}}, grace_period=0)
    hosts, url, version = json.loads(eventually(lambda: api.read(f"jobs/{job}/output")["data"]))
    assert (hosts, version) == (["127.0.0.1", "127.0.0.1"], "0.0.0")
    with httpx2.Client(trust_env=False, timeout=60) as library:
        assert library.get(f"{url}/discover/default/x/2?timeout=0").status_code == 408
        assert library.put(f"{url}/hints/default/x", json=HINTS).status_code == 200
        wrong = library.put(f"{url}/hints/default/x", json={**HINTS, "initBatchSize": "many"})
        assert (wrong.status_code, wrong.json()["field"]) == (400, "hints.initBatchSize")
        assert library.put(f"{url.replace(job, api.submit())}/hints/default/x", json=HINTS).status_code == 401
        assert 429 in {library.put(f"{url}/hints/default/x", json={}).status_code for _ in range(62)}
    query = {"query": "SELECT job_id, sender FROM events WHERE type = 'curve_reported'"}
    assert eventually(lambda: api.write("sql", query)["rows"]) == [[job, job]]
    api.write("jobs/cancel", {"job_id": job})


def test_no_address_is_given_for_a_server_that_has_stopped_or_is_out_of_reach(served, tmp_path):
    data_dir = served.tokens.folder.parent
    assert supervisor_url(data_dir, "j1", on_this_machine=True).startswith(served.url)
    assert supervisor_url(data_dir, "j1", on_this_machine=False) == ""
    (tmp_path / "server").mkdir()
    for name in ("key", "url"):
        (tmp_path / "server" / name).write_bytes((served.tokens.folder / name).read_bytes())
    assert supervisor_url(tmp_path, "j1", on_this_machine=True) == ""

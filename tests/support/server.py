"""A real `fairlog up --port`, and callers of its API."""

import re

import httpx2

from fairlog.events.address import open_log
from fairlog.server.tokens import Tokens
from tests.support.tools import eventually


class Api(httpx2.Client):
    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(base_url=f"{url}/api/v1", headers=headers, timeout=90, trust_env=False)
        self.token = token

    def read(self, path, **query):
        return _json(self.get(path, params=query))

    def write(self, path, body=None, **query):
        return _json(self.post(path, json=body, params=query))

    def submit(self, **keys):
        [outcome] = self.write("jobs", {"command": "true", **keys})["outcomes"]
        assert outcome["status"] == "accepted", outcome
        return outcome["job_id"]

    def state_of(self, job):
        return self.read(f"jobs/{job}")["job"]["state"]

    def until(self, job, state):
        eventually(lambda: self.write("jobs/updates", {"job_ids": [job]})["updates"][0]["state"] == state)


def _json(response):
    assert response.status_code == 200, response.text
    return response.json()


class Served:
    def __init__(self, cli):
        self.cli, self.up = cli, cli.up("--port", "0")
        self.url, token = eventually(lambda: re.search(r"(http://\S+)/#token=(\S+)", self.up.said())).groups()
        self.admin = Api(self.url, token)
        with open_log(cli.address) as log:
            self.tokens = Tokens(log)

    def caller(self, name, role, *queues):
        return Api(self.url, self.tokens.create(name, role, queues))

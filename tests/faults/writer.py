"""Submits large jobs without pause, and prints the client id of each once it is acknowledged."""

import itertools
import sys

from fairlog import Client

if __name__ == "__main__":
    with Client(confirm=False) as client:
        for number in itertools.count():
            client_id = f"{sys.argv[1]}-{number}"
            job = {"command": ["true"], "env": {"BULK": "x" * 100_000}, "node_selector": {"kind": "light"}}
            client.submit(job, client_id=client_id)
            print(client_id, flush=True)

"""Faults that random histories found and that a scenario file cannot express, shrunk to their scripts."""

import pytest

from tests.properties.properties import check_script
from tests.properties.scripts import MINUTE, Step
from tests.replay.check.written import amounts, configured, job, node

SETTLE = Step("settle")


def publish(*events):
    return Step("publish", ("", *events))


def limited(name, cpu, parent=""):
    return {"name": name, "parent": parent, "limit": amounts(cpu)}


SCRIPTS = {
    "a restored scheduler explains a changed wait": [
        publish(configured(limited("top", 8), limited("leaf", 6, "top")), node(cpu=8)),
        publish(job("a", 4, queue="leaf"), job("b", 4, queue="leaf")),
        Step("cycle"),
        publish(configured(limited("top", 4))),
    ],
    "a restored scheduler without enqueue does not admit again": [
        publish(configured(actions=("allocate",)), job("a")),
        SETTLE,
        publish(job("b")),
    ],
    "a deferred gang loses its turn in a cycle that decides nothing": [
        publish(configured(max_leases_per_cycle=1), node(cpu=2), job("gang", replicas=2), job("small")),
        Step("cycle"),
        Step("cycle"),
        Step("finish_job", (0,)),
        SETTLE,
    ],
    "an expired executor that lost its nodes comes back as a new one": [
        publish(node(executor="west"), job("a")),
        SETTLE,
        Step("heartbeats", ("west", False)),
        SETTLE,
        Step("advance", (16 * MINUTE,)),
        publish(node(executor="east", cordoned=True)),
        SETTLE,
        publish(node(executor="west"), job("b")),
        SETTLE,
    ],
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_properties_hold(name, tmp_path):
    assert check_script(SCRIPTS[name], tmp_path)

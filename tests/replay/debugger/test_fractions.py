"""What is said of jobs that share GPUs."""

from tests.replay.debugger.test_waiting import cures, why

SHARED = """
nodes: [{name: n, resources: {cpu: 8, gpu: 2}}]
steps:
  - submit: {name: busy, count: 2, resources: {cpu: 1, gpu: 0.7}}
  - cycle: settle
  - submit: {name: x, resources: {cpu: 1, gpu: 0.5}}
  - submit: {name: whole, resources: {gpu: 1}}
  - cycle: settle
"""


def test_a_fraction_is_told_the_widest_piece(play):
    told = why(play(SHARED))
    assert told.waiting["shortfall"] == 0.2
    assert "The most that is left of any GPU on a node with 1 CPU free is 0.3." in str(told)
    assert "Submit it with nvidia.com/gpu: 0.3" in cures(told)


def test_a_whole_gpu_is_told_that_fractions_have_them(play):
    assert "A GPU of which any fraction is in use is not free." in str(why(play(SHARED), "whole"))

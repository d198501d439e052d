import os

import pytest

from fairlog.events.specs import GPU, GPU_MODEL
from fairlog.executors.local.machine import local_node


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    """A stand-in that lists three devices in the real tool's format."""
    tool = tmp_path / "nvidia-smi"
    tool.write_text("#!/bin/sh\nprintf '0, GPU-aa11\\n1, GPU-ab22\\n2, GPU-cc33\\n'\n")
    tool.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return tool


@pytest.mark.parametrize(
    ("visible", "devices"),
    [
        (None, ("0", "1", "2")),
        ("2, 0", ("2", "0")),
        ("", ()),
        ("-1", ()),
        ("1,7,0", ("1",)),
        ("GPU-cc,GPU-a", ("GPU-cc",)),
        ("0,GPU-aa11", ("0",)),
    ],
)
def test_only_visible_gpus_are_offered(nvidia_smi, monkeypatch, visible, devices):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    node = local_node()
    assert (node.devices, node.resources.get(GPU, 0)) == (devices, 1000 * len(devices))


@pytest.mark.parametrize("visible", ["2", "GPU-cc"])
def test_a_gpu_that_was_hidden_is_never_given_out(nvidia_smi, monkeypatch, visible):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert local_node("n", {"gpu": 3}).devices == (visible, "3", "4")


@pytest.mark.parametrize(("second", "labels"), [("Tesla T4", {GPU_MODEL: "Tesla-T4"}), ("NVIDIA A10", {})])
def test_gpus_of_one_model_label_their_node(nvidia_smi, second, labels):
    names = f"#!/bin/sh\ncase $1 in *name) printf '0, Tesla T4\\n1, {second}\\n'; exit;; esac\n"
    nvidia_smi.write_text(names + nvidia_smi.read_text())
    assert local_node().labels == labels
    assert local_node(labels={GPU_MODEL: "T4"}).labels == {GPU_MODEL: "T4"}


def test_a_broken_driver_is_reported(nvidia_smi, caplog):
    nvidia_smi.write_text("#!/bin/sh\nexit 9\n")
    assert local_node().devices == ()
    assert "nvidia-smi failed" in caplog.text


@pytest.mark.parametrize(("gpus", "devices"), [(0, ()), (2, ("0", "1")), (4, ("0", "1", "2", "3"))])
def test_what_is_given_replaces_what_is_found(nvidia_smi, gpus, devices):
    node = local_node("n", {"gpu": gpus, "cpu": "64", "licence": 2})
    assert node.devices == devices
    assert (node.resources["cpu"], node.resources["licence"]) == (64_000, 2_000)
    assert node.resources["memory"] > 0


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/a/b\n",
            "sys/fs/cgroup/a/b/cpu.max": "max 100000\n",
            "sys/fs/cgroup/a/b/memory.max": "4096\n",
            "sys/fs/cgroup/a/cpu.max": "50000 100000\n",
            "sys/fs/cgroup/a/memory.max": "max\n",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/x\n3:cpu,cpuacct:/docker/x\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "50000\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "4096\n",
        },
    ],
)
def test_a_control_groups_limits_bind(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    resources = local_node(root=tmp_path).resources
    assert (resources["cpu"], resources["memory"]) == (500, 4096)

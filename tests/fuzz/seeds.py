"""Good input of every kind, with as many keys as fit together, for the fuzzers to spoil."""

from pathlib import Path

import yaml

from tests.support.peer_files import FILES, manifest, pod_spec, volcano_job, volcano_task

EXAMPLES = Path(__file__).parents[2] / "examples"


def load(path):
    return yaml.safe_load(path.read_text())


TERM = {"matchExpressions": [{"key": "zone", "operator": "Gt", "values": ["1"]}]}
AFFINITY = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [TERM]}}}
TOLERATIONS = [{"key": "spot", "operator": "Equal", "value": "yes", "effect": "NoSchedule"}]
CONTAINER = {
    "name": "main",
    "image": "work:1",
    "env": [{"name": "A", "value": "b"}, {"name": "C", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
    "ports": [{"containerPort": 80}],
    "volumeMounts": [{"name": "data", "mountPath": "/adaptdl/share"}],
    "securityContext": {"privileged": False},
    "resources": {"requests": {"cpu": "500m"}, "limits": {"memory": "1Gi", "nvidia.com/gpu": 1}},
}
POD = pod_spec(
    containers=[CONTAINER],
    initContainers=[{"name": "side", "image": "side:1", "restartPolicy": "Always"}],
    volumes=[{"name": "data", "emptyDir": {}}],
    affinity=AFFINITY,
    tolerations=TOLERATIONS,
    nodeSelector={"disk": "ssd"},
    overhead={"cpu": 1},
    priorityClassName="high",
    activeDeadlineSeconds=60,
    terminationGracePeriodSeconds=5,
)
JOB = {
    "name": "train",
    "command": ["python", 1],
    "env": {"A": "b", "C": {"from_env": "D"}},
    "resources": {"cpu": 1, "memory": "1Gi", "gpu": 1},
    "replicas": 2,
    "min_replicas": 1,
    "speedup": [1, 1.5],
    "count": 2,
    "client_id": "c",
    "labels": {"project": "x"},
    "time_limit": "1h",
    "priority": 1,
    "gpu_models": ["T4"],
    "affinity": AFFINITY,
    "tolerations": TOLERATIONS,
}
DISTRIBUTED = {
    "pod": {"metadata": {"labels": {"a": "b"}}, "spec": POD},
    "tasks": [{"name": "chief", "completes_job": True}, {"name": "worker", "replicas": 2, "min_replicas": 1}],
    "frameworks": {"tensorflow": {"port": 2222}, "volcano": {"starts_after": {"chief": ["worker"]}}},
    "services": [{"name": "board", "ports": [6006], "task": "chief"}],
    "ingress": [{"ports": [6006], "tls_secret": "cert"}],
}
POLICIES = [{"event": "PodFailed", "action": "RestartJob"}, {"events": ["TaskCompleted"], "action": "CompleteJob"}]
STEP = {"name": "a", "patch": {"jobSpec": {"tasks": [{"name": "main"}]}}, "dependsOn": {"targets": []}}
JOBS = [
    *([each] for each in (JOB, DISTRIBUTED, *map(load, sorted(FILES.iterdir())))),
    load(EXAMPLES / "pipeline.yaml"),
    [manifest("v1", "Pod", **POD)],
    [manifest("batch/v1", "Job", completions=3, parallelism=2, completionMode="Indexed", template={"spec": POD})],
    [manifest("adaptdl.petuum.com/v1", "AdaptDLJob", maxReplicas=2, template={"spec": POD})],
    [{"queue": "q", "jobs": [{"priority": 1, "podSpec": POD, "ingress": [{"ports": [80]}]}]}],
    [
        volcano_job(
            volcano_task("master", template={"spec": POD}, policies=POLICIES, dependsOn={"name": ["worker"]}),
            volcano_task("worker", 2, minAvailable=1),
            plugins={"pytorch": ["--port=1"], "env": []},
            volumes=[{"mountPath": "/in", "volumeClaimName": "in"}],
            minAvailable=2,
            maxRetry=2,
        )
    ],
    [
        manifest("flow.volcano.sh/v1alpha1", "JobFlow", flows=[STEP]),
        manifest("flow.volcano.sh/v1alpha1", "JobTemplate", "a", **volcano_job()["spec"]),
    ],
]

CONFIG = load(EXAMPLES / "queues.yaml")
CONFIG["config"] |= {"actions": ["allocate"], "floating_resources": {"default": {"licence": 1}}, "reserve_after": "1m"}
TREE = {"annotations": {"volcano.sh/hierarchy": "root/a/b", "volcano.sh/hierarchy-weights": "1/2/3"}}
CLASSES = {"low": {"priority": 1, "preemptible": True, "maximumResourceFractionPerQueue": {"cpu": 0.5}}}
CONFIGS = [
    [CONFIG],
    [CONFIG, {"queues": [{"name": "vision", "allow": {"service_accounts": ["a"]}, "namespaces": ["b"]}]}],
    [manifest("scheduling.volcano.sh/v1beta1", "Queue", "b", TREE, capability={"cpu": 2}, deserved={"cpu": 1})],
    [{"apiVersion": "v1", "kind": "ConfigMap", "data": {"volcano-scheduler.conf": "actions: allocate, preempt"}}],
    [{"apiVersion": "armadaproject.io/v1beta1", "kind": "Queue", "name": "a", "priorityFactor": 2, "cordoned": True}],
    [{"scheduling": {"priorityClasses": CLASSES, "defaultPriorityClassName": "low"}}, CONFIG],
    [{"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "a"}, "value": 1}],
]

NODE = {"name": "n", "resources": {"cpu": 4}, "labels": {"a": "b"}, "taints": [{"key": "a", "effect": "NoSchedule"}]}
TIMING = dict.fromkeys(("alpha_c", "beta_c", "alpha_n", "beta_n", "alpha_r", "beta_r"), 0.1) | {"gamma": 1.5}
HINTS = {
    "initBatchSize": 8,
    "maxBatchSize": 64,
    "localBszBounds": [2, 16],
    "gradientAccumulation": True,
    "perfParams": TIMING,
    "maxProfiledReplicas": 2,
    "gradParams": {"norm": 1.0, "var": 2.0},
}
INBOX = [
    [{"type": "job_submitted", "version": 1, "sender": "ann", **JOB}, {"type": "job_submitted", **DISTRIBUTED}],
    [{"type": "job_cancelled", "job_ids": ["j1"], "labels": {"a": "b"}, "state": "queued"}],
    [{"type": "job_reprioritized", "client_id": "c", "priority": 2}],
]
CONTROL = [
    [{"type": "configured", **CONFIG}],
    [{"type": "node_reported", **NODE}, {"type": "node_cordoned", "name": "n", "drain": True}],
    [{"type": "foreign_pod_reported", "name": "p", "resources": {"cpu": 1}, "affinity": AFFINITY}],
    [{"type": "pod_ended", "job_id": "j1", "lease": 0, "outcome": "failed", "exit_code": 1, "message": "oh"}],
    [{"type": "curve_reported", "job_id": "j1", "speedup": [1, 2], "progress": 0.5}],
    [{"type": "curve_reported", "job_id": "j1", "hints": HINTS}],
]

TEMPLATE = {
    "id": "a",
    "number": 2,
    "gangCardinality": 2,
    "priorityClassName": "low",
    "earliestSubmitTime": "1m",
    "repeat": {"numTimes": 2, "period": "1h"},
    "requirements": {"resourceRequirements": {"requests": {"cpu": 1}}, "affinity": AFFINITY},
    "runtimeDistribution": {"minimum": "1m", "tailMean": "1m"},
}
RECORD = {
    "job_id": 5,
    "user": "ann",
    "state": {"current": ["COMPLETED"]},
    "time": {"submission": 9, "start": 10, "elapsed": 30, "limit": {"set": True, "infinite": False, "number": 2}},
    "tres": {"allocated": [{"type": "cpu", "count": 4}, {"type": "gres", "name": "gpu", "count": 1}]},
}
TRACE_DOCUMENTS = [
    {"queues": [{"name": "q", "weight": 2, "jobTemplates": [TEMPLATE, TEMPLATE | {"id": "b", "dependencies": ["a"]}]}]},
    {"jobs": [RECORD]},
]
TRACE_TABLES = [
    "submit,duration,queue,user,cpu,memory,gpu,replicas,priority,time_limit\n2024-05-01 09:00,2h,a,b,8,4Gi,1,2,3,1h\n",
    "submit;duration;gpu\n0;1,5;0,5\n5;9;2\n",
    "timestamp,duration,num_gpus,gpu_time,cluster\n2017-10-09 07:01:55,66.0,12,66.0,a\n",
    "; MaxProcs: 16\n; UnixStartTime: 1000\n1 0 -1 10 2 -1 -1 2 60 -1 1 7 1 -1 -1 -1 -1 -1\n",
    "JobID|JobName|User|Submit|Start|Elapsed|Timelimit|NCPUS|NNodes|ReqMem|AllocTRES\n"
    "1|a|b|2024-01-01T12:00:00|2024-01-01T12:00:05|00:01:00|1-00:00:00|4|2|1Gn|cpu=4,gres/gpu:t4=1\n",
    "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,scheduled_time,deletion_time\n"
    "p,1000,512,1,500,T4|P100,0,5,60\n",
]
NODE_DOCUMENTS = [
    {"nodes": [NODE | {"count": 2}]},
    {"clusters": [{"name": "c", "nodeTemplates": [{"number": 2, "totalResources": {"resources": {"cpu": 2}}}]}]},
]
NODE_TABLES = ["sn,cpu_milli,memory_mib,gpu,model\nn,12000,262144,2,P100\n"]
SCENARIOS = [load(EXAMPLES / name) for name in ("scheduling/reclaim.yaml", "debugging/incident.yaml")]

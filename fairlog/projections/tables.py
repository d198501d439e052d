"""The stored tables, to which rows are only ever added. Users read the views over them instead.

Every row begins with its cycle and a time. `job` numbers a job for good, since its id may be used again after a
week, and `kind` stands for a group of like jobs.
"""

_TYPES = {"int": "BIGINT", "real": "DOUBLE", "flag": "BOOLEAN", "time": "TIMESTAMP", "": "VARCHAR", "list": "VARCHAR[]"}
_SENDER = "sender sender_is_claim:flag"


def _amounts(*prefixes: str) -> str:
    return " ".join(f"{prefix}cpu:real {prefix}memory:int {prefix}gpu:real" for prefix in prefixes)


_LAYOUTS = {
    "events": f"position:int type version:int is_decision:flag {_SENDER} job_id detail",
    "cycles": "position:int inputs:int decisions:int policy_version:int hash",
    "rejections": f"position:int type outcome reason {_SENDER} job_id source source_offset:int digest",
    "submissions": f"job:int job_id name {_SENDER} priority:int client_id job_set labels depends_on:list command:list "
    "image array_name kind:int queue namespace priority_class min_pods:int max_pods:int time_limit_s:real resources "
    + _amounts(""),
    "job_changes": "job:int job_id kind:int state phase reason priority:int",
    "priority_changes": f"position:int job:int priority:int {_SENDER}",
    "wait_reasons": f"kind:int queue namespace {_amounts('')} rule resource shortfall:real subject",
    "pod_leases": "job:int job_id lease:int opens_attempt:flag pod_index:int device:int node pool queue namespace task "
    "resources " + _amounts(""),
    "pod_starts": "job:int lease:int",
    "pod_ends": "position:int job:int lease:int stop_reason outcome exit_code:int message",
    "preemptions": "position:int victim:int victim_job_id victim_queue claimant:int claimant_job_id claimant_queue "
    "pods:int gpu:real gpu_hours:real whole:flag rule victim_side claimant_side victim_value:real claimant_value:real "
    "fair_share:real",
    "shares": "pool queue share:real fair_share:real weight:real under_guarantee:flag "
    + _amounts("", "demand_", "guarantee_"),
    "pool_usage": "pool " + _amounts("", "used_"),
    "node_changes": f"position:int node state pool executor resources labels taints {_SENDER} {_amounts('')}",
    "queue_changes": "position:int queue parent path:list weight:real state reclaimable:flag namespaces:list "
    "guarantee limits",
    "settings_changes": f"position:int scope subject key old_value new_value {_SENDER}",
}

# `jobs` and `leases` are joined from these tables. See `store.settle`.
JOB_TABLES = ("submissions", "job_changes", "pod_leases", "pod_starts", "pod_ends")
# A row of these holds until the next with the same key. Table -> its view, and that key.
SERIES = {"shares": ("queue_shares", "pool, queue"), "pool_usage": ("pool_usage", "pool")}

# Columns whose values seldom repeat, so that Parquet would build a dictionary of them in vain.
VARIED = frozenset(("cycle", "time", "position", "job", "job_id", "name", "hash", "detail"))

# Table -> column -> its SQL type.
TABLES: dict[str, dict[str, str]] = {
    table: {
        name: _TYPES[kind]
        for name, _, kind in (each.partition(":") for each in f"cycle:int time:time {layout}".split())
    }
    for table, layout in _LAYOUTS.items()
}

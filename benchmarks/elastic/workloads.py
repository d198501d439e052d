"""Pollux's eight workloads through `fairlog simulate`, with every figure taken from the log by SQL."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

# A job ends when its pods report that, which may be up to a minute before the scheduler's next run reads it.
_FIGURES = """
WITH ends AS (
    SELECT job_number, max(ended_at) AS ended_at FROM leases WHERE end_reason = 'succeeded' GROUP BY job_number
), times AS (
    SELECT epoch(ended_at - submitted_at) AS jct, attempts FROM jobs LEFT JOIN ends USING (job_number)
), sizes AS (
    SELECT job_number, cycle, count(*) AS replicas, count(DISTINCT node) AS nodes, min(leased_at) AS leased_at,
        max(replicas) OVER (PARTITION BY job_number ORDER BY cycle ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) AS most
    FROM leases GROUP BY job_number, cycle
), spanning AS (
    SELECT DISTINCT job_number, node, cycle, end_cycle FROM leases JOIN sizes USING (job_number, cycle) WHERE nodes > 1
)
SELECT avg(jct) AS mean_s, quantile_cont(jct, 0.99) AS p99_s, max(jct) AS worst_s, avg(attempts - 1) AS restarts,
    count(*) - count(jct)
    + (SELECT count(*) FROM sizes WHERE replicas > coalesce(2 * most, 1) OR epoch_ms(leased_at) % 60000 <> 0)
    + (SELECT count(*) FROM spanning AS a JOIN spanning AS b USING (node)
        WHERE a.job_number <> b.job_number AND a.cycle <= b.cycle AND b.cycle < a.end_cycle) AS breaches
FROM times
"""


class Figures(NamedTuple):
    """Of job completion times."""

    mean_s: float
    p99_s: float
    worst_s: float
    restarts: float  # for each job
    breaches: int  # unfinished jobs, and starts that break a rule of the paper's simulator


def run(workload: Path, report_progress: bool) -> Figures:
    with TemporaryDirectory(prefix="fairlog-elastic-") as folder:
        log = ("--log", f"{folder}/log", "--format", "json")
        _fairlog("simulate", str(workload), *log, *["--report-progress"] * report_progress)
        return Figures(**_fairlog("sql", _FIGURES, *log)[0])


def _fairlog(*arguments: str) -> Any:
    done = subprocess.run([sys.executable, "-m", "fairlog", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr.strip())
    return json.loads(done.stdout)

-- One row for each pod of each attempt: the room that it was given, and for how long.
WITH starts AS (
    SELECT job, lease, min(time) AS started_at FROM recent.pod_starts GROUP BY job, lease
)
SELECT
    job_id || '-' || lease AS lease_id,  -- Names the pod and its output.
    job_id,  -- Its job.
    queue,  -- The job's queue.
    namespace,  -- The job's namespace.
    task,  -- The task's name, in a job with several.
    pod_index,  -- Its index in the task, from 0.
    node,  -- Where it ran.
    device,  -- For a fraction of a GPU: leases on a node with the same number at the same time share one GPU.
    pool,  -- The node's pool.
    pod.cycle,  -- The cycle that leased or adopted it.
    pod.time AS leased_at,  -- That cycle's time.
    started_at,  -- When its executor reported that it had started.
    ends.time AS ended_at,  -- When its end was reported, kept between `leased_at` and the time of `end_cycle`. NULL while it holds its room.
    ends.cycle AS end_cycle,  -- The cycle that freed its room.
    coalesce(stop_reason, outcome) AS end_reason,  -- Why it was told to stop (preempted, cancelled, drain...), or else `outcome`.
    outcome,  -- succeeded, failed, time_limit, stopped, lost, node_lost or lease_expired.
    exit_code,  -- Its process's exit code.
    message,  -- What its executor said of its end.
    cpu,  -- Cores.
    memory,  -- Bytes.
    gpu,  -- Devices of nvidia.com/gpu.
    resources::JSON AS resources,  -- Every resource.
    job AS job_number  -- As in `jobs`.
FROM recent.pod_leases AS pod
LEFT JOIN recent.pod_ends AS ends USING (job, lease)
LEFT JOIN starts USING (job, lease)

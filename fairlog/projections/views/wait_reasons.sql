-- Why each group of like jobs waited: one row for all the jobs with the same request, queue, namespace and class.
SELECT
    queue,  -- The jobs' queue.
    namespace,  -- Their namespace.
    cpu,  -- Cores that each needs to start.
    memory,  -- Bytes that each needs to start.
    gpu,  -- GPUs that each needs to start.
    rule,  -- As in `waits`.
    resource,  -- The resource that was short.
    shortfall,  -- By how much, in cores, bytes or devices.
    subject,  -- The queue, pool or job that the rule is about.
    cycle,  -- The cycle that recorded the reason.
    time AS since,  -- That cycle's time.
    lead(time) OVER (PARTITION BY kind ORDER BY cycle) AS until  -- When it changed or the last of the jobs left; NULL if it holds.
FROM stored.wait_reasons
QUALIFY rule IS NOT NULL

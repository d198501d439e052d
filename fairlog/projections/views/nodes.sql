-- The nodes as they are now, with what is leased on them.
WITH used AS (
    SELECT node, count(*) AS pods, sum(cpu) AS cpu, sum(memory) AS memory, sum(gpu) AS gpu
    FROM recent.pod_leases ANTI JOIN recent.pod_ends USING (job, lease)
    GROUP BY node
)
SELECT
    node,  -- Its name.
    pool,  -- Its pool.
    state,  -- ready, cordoned, or silent if its executor is not heard from.
    executor,  -- The executor that runs its pods.
    latest.cpu,  -- Cores that it offers.
    latest.memory,  -- Bytes that it offers.
    latest.gpu,  -- GPUs that it offers.
    resources,  -- Every resource that it offers.
    labels,  -- Its labels.
    taints,  -- Its taints, each as key, value and effect.
    coalesce(pods, 0) AS pods,  -- Live leases on it.
    coalesce(used.cpu, 0) AS used_cpu,  -- Their cores.
    least(coalesce(used.memory, 0), 9223372036854775807)::BIGINT AS used_memory,  -- Their bytes.
    coalesce(used.gpu, 0) AS used_gpu,  -- Their GPUs.
    since AS changed_at  -- When it joined or last changed.
FROM (FROM node_history WHERE until IS NULL AND state <> 'removed') AS latest
LEFT JOIN used USING (node)

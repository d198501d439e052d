-- Each node over time: a row whenever it joins, changes or leaves.
SELECT
    node,  -- Its name.
    pool,  -- Its pool.
    state,  -- ready, cordoned, silent or removed.
    executor,  -- The executor that runs its pods.
    cpu,  -- Cores that it offers.
    memory,  -- Bytes that it offers.
    gpu,  -- GPUs that it offers.
    resources::JSON AS resources,  -- Every resource that it offers.
    labels::JSON AS labels,  -- Its labels.
    taints::JSON AS taints,  -- Its taints.
    sender,  -- Who made the change.
    sender_is_claim,  -- As in `events`.
    position,  -- The change's row in `events`.
    cycle,  -- The cycle that read it.
    time AS since,  -- That cycle's time.
    lead(time) OVER (PARTITION BY node ORDER BY position) AS until  -- When the next row begins; NULL in the last.
FROM stored.node_changes

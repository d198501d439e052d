-- Each pool's capacity and use over time: a row whenever either changes.
SELECT
    pool,  -- The pool.
    cycle,  -- The cycle after which these figures held.
    time,  -- That cycle's time.
    lead(time) OVER (PARTITION BY pool ORDER BY cycle) AS until,  -- When they changed; NULL for the present ones.
    cpu,  -- Cores, less foreign pods and the free room of nodes that take no new pods.
    memory,  -- Bytes, likewise.
    gpu,  -- GPUs, likewise.
    used_cpu,  -- Cores leased or held, less pods that were told to stop.
    used_memory,  -- Bytes, likewise.
    used_gpu  -- GPUs, likewise.
FROM recent.pool_usage

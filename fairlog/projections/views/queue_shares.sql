-- Each queue in each pool over time: a row whenever a figure changes while it has jobs, and one when the last leaves.
-- A parent's figures include its children's.
SELECT
    pool,  -- The pool.
    queue,  -- The queue.
    cycle,  -- The cycle after which these figures held.
    time,  -- That cycle's time.
    lead(time) OVER (PARTITION BY pool, queue ORDER BY cycle) AS until,  -- When they changed; NULL for the present ones.
    share,  -- The largest fraction of any of the pool's resources that it uses.
    fair_share,  -- The share that weights and demand entitle it to. It is never below its part by weight, so the queues' may add up to over 1.
    weight,  -- Its weight.
    cpu,  -- Cores in use: leased or held, less pods that were told to stop.
    memory,  -- Bytes in use.
    gpu,  -- GPUs in use.
    demand_cpu,  -- Cores that its running and queued jobs want, cut to its limit.
    demand_memory,  -- Bytes that they want.
    demand_gpu,  -- GPUs that they want.
    guarantee_cpu,  -- Cores guaranteed.
    guarantee_memory,  -- Bytes guaranteed.
    guarantee_gpu,  -- GPUs guaranteed.
    under_guarantee  -- True if it uses less of some resource than it is guaranteed, and wants more.
FROM recent.shares

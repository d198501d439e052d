-- The queues as they are now. `settings_changes` has their past.
SELECT
    queue,  -- Its name.
    parent,  -- Its parent; NULL at the top.
    path,  -- The queues from the top down to it.
    weight,  -- Its weight among its siblings.
    state,  -- open, closed or cordoned.
    guarantee::JSON AS guarantee,  -- What it can always take back.
    limits::JSON AS limits,  -- What it may never exceed.
    reclaimable,  -- Whether other queues may reclaim from it.
    namespaces,  -- The namespaces that it accepts; empty for any.
    time AS changed_at  -- When any of this last changed.
FROM stored.queue_changes
QUALIFY row_number() OVER (PARTITION BY queue ORDER BY cycle DESC) = 1 AND state <> 'deleted'

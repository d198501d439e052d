-- Each job over time: a row for each cycle that changed its state, its priority or what it waits for.
SELECT
    job_id,  -- The job.
    state,  -- Its state after the cycle.
    reason,  -- Why it ended or went back to its queue.
    priority,  -- Its priority.
    cycle,  -- The cycle.
    time AS since,  -- The cycle's time.
    lead(time) OVER (PARTITION BY job, job_id ORDER BY cycle) AS until,  -- When the next row begins; NULL in the last.
    lead(cycle) OVER (PARTITION BY job, job_id ORDER BY cycle) AS end_cycle,  -- The next row's cycle.
    job AS job_number  -- As in `jobs`.
FROM stored.job_changes

-- Which are the oldest waiting and longest running jobs?
-- A waiting job counts from its submission, and a running one from its oldest live lease.
WITH running AS (
    SELECT job_number, min(leased_at) AS leased_at FROM leases WHERE ended_at IS NULL GROUP BY job_number
)
SELECT
    job_id,
    name,
    queue,
    state,
    CASE state WHEN 'running' THEN leased_at ELSE submitted_at END AS since,
    date_diff('millisecond', since, $now) / 3.6e6 AS hours,
    gpu,
    wait_rule
FROM jobs LEFT JOIN running USING (job_number)
WHERE finished_at IS NULL AND in_queue(queue, $queue)
QUALIFY row_number() OVER (PARTITION BY state = 'running' ORDER BY since, job_number) <= $rows
ORDER BY state = 'running', since, job_number

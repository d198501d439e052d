-- Which jobs were preempted again and again?
-- Several evictions of one job in one cycle count once.
WITH victims AS (
    SELECT
        victim_job_number AS job_number,
        count(DISTINCT cycle) AS times,
        sum(gpu_hours) AS gpu_hours_lost,
        min(time) AS first_at,
        max(time) AS last_at
    FROM preemptions
    WHERE time >= $since AND time < $until AND in_queue(victim_queue, $queue)
    GROUP BY ALL
    HAVING times > 1
)
SELECT job_id, name, queue, state, times, gpu_hours_lost, first_at, last_at
FROM victims JOIN jobs USING (job_number)
ORDER BY times DESC, gpu_hours_lost DESC, job_number
LIMIT $rows

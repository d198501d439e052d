-- How many GPU-hours did each team and user take?
-- Only the part of a lease that lies inside the period counts.
SELECT
    queue,
    user,
    bool_or(user_is_claim) AS user_is_claim,
    count(*) AS jobs,
    sum(gpu_hours) AS gpu_hours,
    sum(cpu_hours) AS cpu_hours
FROM (
    SELECT
        job_number,
        sum(gpu * hours_within(leased_at, coalesce(ended_at, $now), $since, $until)) AS gpu_hours,
        sum(cpu * hours_within(leased_at, coalesce(ended_at, $now), $since, $until)) AS cpu_hours
    FROM leases
    WHERE leased_at < $until AND (ended_at IS NULL OR ended_at > $since) AND in_queue(queue, $queue)
    GROUP BY job_number
)
JOIN jobs USING (job_number)
GROUP BY queue, user
ORDER BY gpu_hours DESC, cpu_hours DESC, queue, user

-- How many GPU-hours did preemption destroy, and for whose gain?
-- Counts all that the evicted pods had run since their lease, so it overstates the loss of a job that checkpoints.
SELECT
    victim_queue,
    claimant_queue,
    rule,
    count(*) AS preemptions,
    sum(pods)::BIGINT AS pods,
    sum(gpu_hours) AS gpu_hours_lost
FROM preemptions
WHERE time >= $since AND time < $until AND in_queue(victim_queue, $queue)
GROUP BY ALL
ORDER BY gpu_hours_lost DESC, victim_queue, claimant_queue, rule

-- Who or what preempted this job?
-- By default, the latest preemptions of any job.
WITH latest AS (
    FROM preemptions
    WHERE ($job IS NULL OR victim_job_id = $job) AND time >= $since AND time < $until AND in_queue(victim_queue, $queue)
    ORDER BY position DESC
    LIMIT $rows
)
SELECT
    time,
    latest.cycle,
    victim_job_id,
    victim.name AS victim,
    pods,
    claimant_job_id,
    claimant.name AS claimant,
    claimant_queue,
    claimant.user AS claimant_user,
    claimant.user_is_claim,
    rule,
    victim_value,
    claimant_value
FROM latest
JOIN jobs AS victim ON victim.job_number = victim_job_number
JOIN jobs AS claimant ON claimant.job_number = claimant_job_number
ORDER BY position DESC

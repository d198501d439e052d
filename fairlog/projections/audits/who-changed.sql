-- Who changed a weight, limit or priority, when, and what followed?
-- The latest changes first, with the pods leased and the preemptions suffered in the hour before and the hour after:
-- by the job or the queue that was changed, or else by all.
WITH changes AS (
    SELECT *, row_number() OVER (ORDER BY position DESC, scope, subject, key) AS number
    FROM settings_changes
    WHERE time >= $since AND time < $until
        AND (old_value IS NOT NULL OR key IN ('weight', 'limit', 'guarantee', 'priority') AND new_value::VARCHAR <> '{}')
        AND ($queue IS NULL OR scope = 'queue' AND in_queue(subject, $queue))
        AND ($job IS NULL OR scope = 'job' AND subject = $job)
    QUALIFY number <= $rows
), effects AS (
    SELECT 'lease' AS effect, cycle, leased_at AS time, queue, job_id FROM leases
    UNION ALL
    SELECT 'preemption', cycle, time, victim_queue, victim_job_id FROM preemptions
), counts AS (
    SELECT
        number,
        count(*) FILTER (effect = 'lease' AND effects.cycle < changes.cycle) AS leases_before,
        count(*) FILTER (effect = 'lease' AND effects.cycle >= changes.cycle) AS leases_after,
        count(*) FILTER (effect = 'preemption' AND effects.cycle < changes.cycle) AS preemptions_before,
        count(*) FILTER (effect = 'preemption' AND effects.cycle >= changes.cycle) AS preemptions_after
    -- Matching whole hours first spares a sort of every lease.
    FROM (SELECT *, epoch_ms(time) // 3600000 + unnest([-1, 0, 1]) AS hour FROM changes) AS changes
    JOIN effects ON epoch_ms(effects.time) // 3600000 = hour
        AND effects.time >= changes.time - INTERVAL 1 HOUR AND effects.time < changes.time + INTERVAL 1 HOUR
    LEFT JOIN queues USING (queue)
    WHERE CASE scope
        WHEN 'job' THEN job_id = subject
        WHEN 'queue' THEN queue = subject OR list_contains(path, subject)
        ELSE true
    END
    GROUP BY number
)
SELECT
    time, sender, sender_is_claim, scope, subject, key, old_value, new_value,
    coalesce(COLUMNS('_(before|after)$'), 0)
FROM changes LEFT JOIN counts USING (number)
ORDER BY number

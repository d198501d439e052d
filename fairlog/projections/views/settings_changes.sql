-- One row for each key of the configuration, a class or a queue that changed, and for each job that was reprioritized.
WITH changes AS (
    SELECT position, cycle, time, scope, subject, key, old_value, new_value, sender, sender_is_claim
    FROM stored.settings_changes
    UNION ALL
    SELECT
        position, change.cycle, change.time, 'job', job_id, 'priority',
        coalesce(lag(change.priority) OVER (PARTITION BY job ORDER BY position), submitted.priority)::VARCHAR,
        change.priority::VARCHAR, change.sender, change.sender_is_claim
    FROM stored.priority_changes AS change JOIN stored.submissions AS submitted USING (job)
)
SELECT
    position,  -- The request's row in `events`.
    cycle,  -- The cycle from which the change held.
    time,  -- That cycle's time.
    scope,  -- config, class, queue or job.
    subject,  -- The class's or queue's name, or the job's id.
    key,  -- What changed. A key that ends in `_ms` is in milliseconds.
    old_value::JSON AS old_value,  -- NULL if the class or queue is new.
    new_value::JSON AS new_value,  -- NULL if it was deleted.
    sender,  -- Who asked.
    sender_is_claim  -- As in `events`.
FROM changes

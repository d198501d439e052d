-- One row for each job and each stretch of time in which it waited for one reason.
-- It is expanded from `wait_reasons`, so on a large log name the job or the queue.
WITH spells AS NOT MATERIALIZED (
    SELECT job, job_id, kind, phase, cycle, time, lead(cycle) OVER later AS end_cycle, lead(time) OVER later AS end_time
    FROM stored.job_changes
    WINDOW later AS (PARTITION BY job, job_id ORDER BY cycle)
), reasons AS (
    SELECT *, row_number() OVER (ORDER BY kind, cycle) AS number,
        lead(cycle) OVER later AS end_cycle, lead(time) OVER later AS end_time
    FROM stored.wait_reasons
    WINDOW later AS (PARTITION BY kind ORDER BY cycle)
), covered AS (
    -- A spell meets a run of its group's reasons. Finding the run's ends is far cheaper than comparing every pair.
    SELECT spell.*, unnest(generate_series(coalesce(first.number, earliest.number), last.number)) AS number
    FROM (FROM spells WHERE phase = 'waiting') AS spell
    JOIN (SELECT kind, min(number) AS number FROM reasons GROUP BY kind) AS earliest USING (kind)
    ASOF LEFT JOIN reasons AS first ON first.kind = spell.kind AND first.cycle <= spell.cycle
    ASOF JOIN reasons AS last ON last.kind = spell.kind AND last.cycle < coalesce(spell.end_cycle, 9223372036854775807)
), stretches AS (
    SELECT
        job, job_id, rule, resource, shortfall, subject, greatest(covered.cycle, reasons.cycle) AS cycle,
        greatest(covered.time, reasons.time) AS since, least(covered.end_time, reasons.end_time) AS until,
        least(covered.end_cycle, reasons.end_cycle) AS end_cycle
    FROM covered JOIN reasons USING (number)
    UNION ALL
    SELECT job, job_id, own_wait(phase), NULL, NULL, NULL, cycle, time, end_time, end_cycle FROM spells
)
SELECT
    job_id,  -- The job.
    queue,  -- Its queue.
    namespace,  -- Its namespace.
    rule,  -- room, no_node, limit, class_limit, floating, reservation, queue_cordoned, rate_cap; or dependency, victims_stopping (room is held for it) or pods_stopping (its own, after an eviction).
    resource,  -- The resource that was short.
    shortfall,  -- By how much, in cores, bytes or devices, when the reason was recorded.
    subject,  -- The queue, pool or job that the rule is about.
    cycle,  -- The cycle in which the stretch began.
    since,  -- That cycle's time.
    until,  -- When it ended; NULL if it goes on.
    end_cycle,  -- The cycle in which it ended.
    job AS job_number  -- As in `jobs`.
FROM stretches
JOIN (SELECT job, min(queue) AS queue, min(namespace) AS namespace FROM stored.submissions GROUP BY job) USING (job)
WHERE rule IS NOT NULL

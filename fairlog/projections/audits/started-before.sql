-- Why did that job start before mine?
-- Later jobs that started while this one waited, with the first thing that sets each apart. By default, for the job
-- that waited longest for its first start. `fairlog explain JOB --versus OTHER` runs the cycle again for the full account.
WITH mine AS (
    FROM jobs WHERE job_id = $job ORDER BY cycle DESC LIMIT 1
), my_waits AS (
    FROM waits WHERE job_id = $job
), first_leases AS (
    SELECT lease.job_number, pool, lease.cycle AS start_cycle, rule AS my_rule, my_waits.queue AS my_queue
    FROM (
        FROM leases
        WHERE job_number > (SELECT job_number FROM mine) AND leased_at >= $since AND leased_at < $until
            AND cycle < (SELECT max(coalesce(end_cycle, 9223372036854775807)) FROM my_waits)
    ) AS lease
    ASOF JOIN my_waits ON lease.cycle >= my_waits.cycle
    WHERE ends_with(lease_id, '-0') AND (my_waits.end_cycle IS NULL OR lease.cycle < my_waits.end_cycle)
    ORDER BY start_cycle, lease.job_number
    LIMIT $rows
), overtakers AS (
    FROM first_leases JOIN jobs USING (job_number)
), standing AS (
    -- Of the rows before the first start, only each queue's last can matter.
    SELECT pool, queue, greatest(cycle, (SELECT min(start_cycle) - 1 FROM first_leases)) AS cycle,
        arg_max(share / weight, cycle) AS level
    FROM queue_shares
    WHERE cycle < (SELECT max(start_cycle) FROM first_leases)
    GROUP BY 1, 2, 3
)
SELECT
    $job AS my_job_id,
    other.job_id,
    other.name,
    other.queue,
    other.started_at,
    CASE
        WHEN other.priority_class <> mine.priority_class THEN 'class ' || other.priority_class
        WHEN other.queue <> mine.queue AND coalesce(theirs.level, 0) < coalesce(ours.level, 0) THEN 'lower share'
        WHEN (other.queue, other.namespace) = (mine.queue, mine.namespace) AND other.priority > mine.priority
            THEN 'higher priority'
        WHEN other.gpu < mine.gpu OR other.cpu < mine.cpu OR other.memory < mine.memory THEN 'smaller'
        ELSE 'see my_rule'
    END AS difference,
    my_rule,
    coalesce(theirs.level, 0) AS share_over_weight,
    coalesce(ours.level, 0) AS my_share_over_weight
FROM overtakers AS other
ASOF LEFT JOIN standing AS theirs ON theirs.pool = other.pool AND theirs.queue = other.queue AND theirs.cycle < start_cycle
ASOF LEFT JOIN standing AS ours ON ours.pool = other.pool AND ours.queue = my_queue AND ours.cycle < start_cycle
CROSS JOIN mine
ORDER BY start_cycle, other.job_number

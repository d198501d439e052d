-- When were GPUs idle while jobs waited, and why?
-- Day by day, for each rule that kept a job that wants GPUs waiting. Time under two rules counts for both.
WITH idle AS (
    SELECT
        pool,
        time,
        greatest(gpu - used_gpu, 0) AS gpus,
        coalesce(sum(gpus * hours_within(time, until, time, until)) OVER earlier, 0) AS gpu_hours_before,
        coalesce(sum(sign(gpus) * hours_within(time, until, time, until)) OVER earlier, 0) AS hours_before
    FROM pool_usage
    WHERE until IS NULL OR until > time
    WINDOW earlier AS (PARTITION BY pool ORDER BY cycle ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), edges AS (
    SELECT rule, unnest([greatest(since, $since), least(coalesce(until, $now), $until)]) AS time, unnest([1, -1]) AS step
    FROM wait_reasons
    WHERE gpu > 0 AND since < $until AND coalesce(until, $now) > $since AND in_queue(queue, $queue)
), counts AS (
    SELECT rule, time, sum(sum(step)) OVER (PARTITION BY rule ORDER BY time) AS waiting, sum(step) AS change
    FROM edges
    GROUP BY rule, time
), spells AS (
    -- The times at which the rule began to keep some job waiting, and ceased to keep any.
    SELECT rule, time AS start, lead(time) OVER (PARTITION BY rule ORDER BY time) AS stop
    FROM counts
    WHERE change <> 0 AND waiting IN (0, change)
    QUALIFY waiting > 0
), days AS (
    SELECT *, unnest(range(date_trunc('day', to_local(start, $zone)), to_local(stop, $zone), INTERVAL 1 DAY)) AS day
    FROM spells
), ends AS (
    -- What was idle during a spell is the running total at its end, less that at its start.
    SELECT
        day,
        pool,
        rule,
        unnest([greatest(start, to_utc(day, $zone)), least(stop, to_utc(day + INTERVAL 1 DAY, $zone))]) AS moment,
        unnest([-1, 1]) AS sign
    FROM days, (SELECT DISTINCT pool FROM pool_usage)
)
SELECT
    day::DATE AS day,
    ends.pool,
    rule,
    round(sum(sign * (hours_before + sign(gpus) * hours_within(time, moment, time, moment))), 6) AS hours,
    round(sum(sign * (gpu_hours_before + gpus * hours_within(time, moment, time, moment))), 6) AS idle_gpu_hours
FROM ends ASOF JOIN idle ON idle.pool = ends.pool AND idle.time <= moment
GROUP BY ALL
HAVING idle_gpu_hours > 0
ORDER BY day, ends.pool, rule

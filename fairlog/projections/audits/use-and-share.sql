-- How did each queue's use compare with its share over time?
-- Day by day, averaged over the hours in which the queue had jobs.
WITH stretches AS (
    SELECT *, greatest(time, $since) AS start, least(coalesce(until, $now), $until) AS stop
    FROM queue_shares
    WHERE (share > 0 OR fair_share > 0) AND in_queue(queue, $queue)
), days AS (
    SELECT *, unnest(range(date_trunc('day', to_local(start, $zone)), to_local(stop, $zone), INTERVAL 1 DAY)) AS day
    FROM stretches
    WHERE start < stop
), parts AS (
    SELECT *, hours_within(start, stop, to_utc(day, $zone), to_utc(day + INTERVAL 1 DAY, $zone)) AS span FROM days
)
SELECT
    day::DATE AS day,
    pool,
    queue,
    sum(span) AS hours,
    sum(gpu * span) AS gpu_hours,
    sum(share * span) / sum(span) AS mean_share,
    sum(fair_share * span) / sum(span) AS mean_fair_share,
    coalesce(sum(span) FILTER (share > fair_share + 1e-9), 0) AS hours_above_fair_share
FROM parts
GROUP BY ALL
ORDER BY day, pool, queue

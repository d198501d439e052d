-- Did a queue wait while under its guarantee, and for how long?
WITH stretches AS (
    SELECT pool, queue, cycle, time, coalesce(until, $now) AS stop, under_guarantee,
        count(*) FILTER (NOT under_guarantee) OVER (PARTITION BY pool, queue ORDER BY cycle) AS spell
    FROM queue_shares
    WHERE queue IN (SELECT queue FROM queue_shares WHERE under_guarantee) AND in_queue(queue, $queue)
), spells AS (
    SELECT pool, queue, greatest(min(time), $since) AS start, hours_within(min(time), max(stop), $since, $until) AS span
    FROM stretches
    WHERE under_guarantee
    GROUP BY pool, queue, spell
)
SELECT
    pool,
    queue,
    count(*) AS times,
    sum(span) AS hours,
    max(span) AS longest_hours,
    first(start ORDER BY span DESC, start) AS longest_since
FROM spells
WHERE span > 0
GROUP BY pool, queue
ORDER BY hours DESC, pool, queue

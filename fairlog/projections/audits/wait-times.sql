-- How long do jobs wait, by queue, size and time limit?
-- From submission to first start, for jobs submitted in the period. One that still waits counts with its wait so far.
SELECT
    queue,
    CASE WHEN gpu = 0 THEN 0 ELSE pow(2, ceil(log2(greatest(gpu, 1)))) END::BIGINT AS gpus_up_to,
    CASE
        WHEN time_limit_s IS NULL THEN 'none'
        WHEN time_limit_s <= 3600 THEN 'up to 1h'
        WHEN time_limit_s <= 86400 THEN 'up to 24h'
        ELSE 'over 24h'
    END AS time_limit,
    count(*) AS jobs,
    count(*) - count(started_at) AS still_waiting,
    median(wait_s) AS median_wait_s,
    quantile_disc(wait_s, 0.9) AS p90_wait_s,
    max(wait_s) AS max_wait_s
FROM (SELECT *, date_diff('millisecond', submitted_at, coalesce(started_at, $now)) / 1000 AS wait_s FROM jobs)
WHERE submitted_at >= $since AND submitted_at < $until AND in_queue(queue, $queue)
    AND (started_at IS NOT NULL OR finished_at IS NULL)
GROUP BY ALL
ORDER BY queue, gpus_up_to, min(time_limit_s)

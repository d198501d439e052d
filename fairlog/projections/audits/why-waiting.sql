-- Why was this job waiting at that time, and for how long under each reason?
-- By default, for the job that waited longest for its first start.
SELECT
    job_id,
    rule,
    resource,
    subject,
    bool_or(since <= $at AND (until IS NULL OR until > $at)) AS at_that_time,
    sum(hours_within(since, coalesce(until, $now), $since, $until)) AS hours,
    max(shortfall) AS max_shortfall,
    min(since) AS first_since
FROM waits
WHERE job_id = $job AND since < $until AND (until IS NULL OR until > $since)
GROUP BY ALL
ORDER BY first_since, min(cycle)

-- What ran on this node at that time, and which nodes fail the most jobs?
-- A failure is a pod that failed or was lost in the period without having been told to stop.
WITH pods AS (
    SELECT
        node,
        job_number,
        job_id,
        leased_at < $until AND (ended_at IS NULL OR ended_at >= $since) AS in_period,
        end_reason = outcome AND outcome IN ('failed', 'lost', 'node_lost', 'lease_expired')
            AND ended_at >= $since AND ended_at < $until AS has_failed,
        leased_at <= $at AND (ended_at IS NULL OR ended_at > $at) AS ran_then
    FROM leases
    WHERE $node IS NULL OR node = $node
)
SELECT
    node,
    count(*) FILTER (in_period) AS pods,
    count(*) FILTER (has_failed) AS failed_pods,
    len(list_distinct(coalesce(list(job_number) FILTER (has_failed), []))) AS failed_jobs,
    list_sort(list_distinct(coalesce(list(job_id) FILTER (ran_then), []))) AS jobs_at_that_time
FROM pods
WHERE in_period OR ran_then
GROUP BY node
ORDER BY failed_jobs DESC, failed_pods DESC, node

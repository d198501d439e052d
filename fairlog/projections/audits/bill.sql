-- What is each project's bill, weighted by GPU model?
-- A job without the project label is billed to its queue. The model is the node's label at the time of the lease,
-- and a model without a rate costs 1 a GPU-hour.
WITH labelled AS (
    SELECT node, cycle, arg_max_null(labels->>$model_label, position) AS model FROM node_history GROUP BY node, cycle
), changes AS (
    FROM labelled
    WINDOW earlier AS (PARTITION BY node ORDER BY cycle)
    QUALIFY row_number() OVER earlier = 1 OR model IS DISTINCT FROM lag(model) OVER earlier
), models AS (
    SELECT *, lead(cycle, 1, 9223372036854775807) OVER (PARTITION BY node ORDER BY cycle) AS end_cycle FROM changes
), used AS (
    SELECT
        coalesce(jobs.labels->>$project_label, jobs.queue) AS project,
        model,
        sum(leases.gpu * hours_within(leased_at, coalesce(ended_at, $now), $since, $until)) AS gpu_hours
    FROM leases
    JOIN models ON models.node = leases.node AND models.cycle <= leases.cycle AND leases.cycle < models.end_cycle
    JOIN jobs USING (job_number)
    WHERE leases.gpu > 0 AND leased_at < $until AND (ended_at IS NULL OR ended_at > $since)
        AND in_queue(leases.queue, $queue)
    GROUP BY ALL
)
SELECT
    project,
    model,
    gpu_hours,
    coalesce($rates[model], 1)::DOUBLE AS rate,
    gpu_hours * rate AS cost,
    sum(cost) OVER (PARTITION BY project) AS project_cost
FROM used
ORDER BY project_cost DESC, project, cost DESC, model

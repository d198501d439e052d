-- What holds this queue's quota, and does it have live pods?
-- Jobs with live leases, and jobs for which room is held while their victims stop.
WITH live AS (
    SELECT
        job_number, count(*) AS pods, count(started_at) AS started, min(leased_at) AS leased_at,
        sum(cpu) AS cpu, sum(memory) AS memory, sum(gpu) AS gpu
    FROM leases
    WHERE ended_at IS NULL
    GROUP BY job_number
)
SELECT
    queue,
    job_id,
    name,
    CASE
        WHEN pods IS NULL THEN 'room held'
        WHEN state <> 'running' THEN 'stopping'
        WHEN started < pods THEN 'starting'
        ELSE 'running'
    END AS status,
    coalesce(pods, 0) AS leased_pods,
    coalesce(started, 0) AS started_pods,
    coalesce(live.cpu, jobs.cpu) AS cpu,
    coalesce(live.memory, jobs.memory) AS memory,
    coalesce(live.gpu, jobs.gpu) AS gpu,
    leased_at
FROM jobs LEFT JOIN live USING (job_number)
WHERE (pods IS NOT NULL OR wait_rule = 'victims_stopping') AND in_queue(queue, $queue)
ORDER BY queue, coalesce(live.gpu, jobs.gpu) DESC, coalesce(live.cpu, jobs.cpu) DESC, job_number

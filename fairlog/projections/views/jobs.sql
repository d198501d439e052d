-- One row for each job that was accepted or rejected, as it is now.
WITH finished AS NOT MATERIALIZED (
    FROM recent.job_changes WHERE state IN ('succeeded', 'failed', 'cancelled', 'rejected')
), latest AS (
    SELECT job, state, phase, reason, priority, time AS finished_at FROM finished
    UNION ALL
    SELECT job, arg_max(state, cycle), arg_max(phase, cycle), arg_max(reason, cycle), arg_max(priority, cycle), NULL
    FROM recent.job_changes ANTI JOIN finished USING (job)
    WHERE state IN ('pending', 'queued', 'running')
    GROUP BY job
), runs AS (
    SELECT job, min(time) AS started_at, count(*) AS attempts FROM recent.pod_leases WHERE opens_attempt GROUP BY job
), exits AS (
    SELECT
        job,
        arg_max_null(exit_code, position) FILTER (stop_reason IS NULL AND outcome = 'succeeded') AS succeeded,
        arg_max_null(exit_code, position) FILTER (stop_reason IS NULL AND outcome <> 'succeeded') AS failed,
        arg_max_null(exit_code, position) FILTER (stop_reason = 'cancelled') AS cancelled
    FROM recent.pod_ends
    GROUP BY job
), why AS (
    SELECT kind, arg_max({'rule': rule, 'resource': resource, 'shortfall': shortfall, 'subject': subject}, cycle) AS now
    FROM stored.wait_reasons
    GROUP BY kind
)
SELECT
    job_id,  -- Its id.
    name,  -- Its name, which other jobs may share.
    queue,  -- Its queue.
    namespace,  -- Its namespace.
    state,  -- pending, queued, running, succeeded, failed, cancelled or rejected.
    sender AS user,  -- Who sent it.
    sender_is_claim AS user_is_claim,  -- True on Kafka, where a producer can give any name.
    priority_class,  -- Its priority class.
    latest.priority,  -- Its present priority within its namespace and class.
    job_set,  -- Its job set.
    client_id,  -- The id that its producer gave it.
    labels::JSON AS labels,  -- Its labels: `labels->>'project'`.
    depends_on,  -- The jobs that must succeed first.
    command,  -- What it runs, unless each task has its own command.
    image,  -- Its container image.
    min_pods,  -- The pods that must start together.
    max_pods,  -- The most pods that it can use.
    cpu,  -- Cores, for all of `min_pods`.
    memory,  -- Bytes, for all of `min_pods`.
    gpu,  -- Devices of nvidia.com/gpu, for all of `min_pods`.
    resources::JSON AS resources,  -- Every resource, for all of `min_pods`.
    time_limit_s,  -- Its time limit in seconds.
    time AS submitted_at,  -- When the log received it.
    started_at,  -- When it was first leased.
    finished_at,  -- When it reached its final state.
    coalesce(attempts, 0) AS attempts,  -- How many times it has started.
    CASE state WHEN 'succeeded' THEN succeeded WHEN 'failed' THEN failed WHEN 'cancelled' THEN cancelled END
        AS exit_code,  -- Of the last pod that succeeded, failed or was cancelled, as the job did.
    CASE WHEN state <> 'running' THEN reason END AS reason,  -- Why it ended, was rejected or is back in its queue.
    CASE phase WHEN 'waiting' THEN why.now.rule ELSE own_wait(phase) END
        AS wait_rule,  -- Why it waits now; see `waits.rule`.
    CASE phase WHEN 'waiting' THEN why.now.resource END AS wait_resource,  -- The resource that is short.
    CASE phase WHEN 'waiting' THEN why.now.shortfall END AS wait_shortfall,  -- By how much, in cores, bytes or devices.
    CASE phase WHEN 'waiting' THEN why.now.subject END AS wait_subject,  -- The queue, pool or job that the rule is about.
    cycle,  -- The cycle that read its submission.
    job AS job_number  -- Counts accepted jobs in order; negative if rejected. The quickest key for joins.
FROM recent.submissions
JOIN latest USING (job)
LEFT JOIN runs USING (job)
LEFT JOIN exits USING (job)
LEFT JOIN why USING (kind)

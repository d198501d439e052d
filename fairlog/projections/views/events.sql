-- All of history in order: each cycle's inputs, then its decisions.
SELECT
    position,  -- Counts from 1 without gaps.
    cycle,  -- The cycle that read or decided it.
    time,  -- When the log received an input; the cycle's time for a decision.
    type,  -- Such as job_submitted, pod_ended or job_leased.
    version,  -- Of that type's schema.
    is_decision,  -- False for an input.
    sender,  -- Who sent it: a user, an executor or `scheduler`.
    sender_is_claim,  -- True if it came through Kafka, where a producer can give any name.
    job_id,  -- The job that it is about, if it names exactly one.
    detail::JSON AS detail  -- Its other fields: `detail->>'reason'`. Never a job's environment.
FROM stored.events

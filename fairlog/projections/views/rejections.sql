-- One row for each message that could not be read and each request that was refused. A duplicate is neither.
SELECT
    position,  -- Its row in `events`.
    cycle,  -- The cycle that read it.
    time,  -- That cycle's time.
    outcome,  -- invalid if the ingester could not accept the message, rejected if the scheduler refused the request.
    reason,  -- Why.
    type,  -- The rejected request's type.
    job_id,  -- The rejected job.
    sender,  -- Who sent it, if that could be read.
    sender_is_claim,  -- As in `events`.
    source,  -- On Kafka, the stream, topic id and partition of the message.
    source_offset,  -- Its offset there.
    digest  -- SHA-256 of an invalid message, whose bytes are not kept.
FROM stored.rejections

-- One row for each cycle of the scheduler.
SELECT
    cycle,  -- Counts from 1 without gaps.
    time,  -- The time by which it decided.
    position AS first_position,  -- Its first row in `events`.
    inputs,  -- How many inputs it read.
    decisions,  -- How many decisions it made.
    policy_version,  -- Of the code that decided.
    hash  -- Its link in the hash chain.
FROM stored.cycles

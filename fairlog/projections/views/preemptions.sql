-- One row each time that a job lost pods to another.
SELECT
    cycle,  -- The cycle that decided it.
    time,  -- The cycle's time.
    victim_job_id,  -- The job that lost pods.
    victim_queue,  -- Its queue.
    claimant_job_id,  -- The job that the room went to.
    claimant_queue,  -- Its queue.
    rule,  -- class, surplus, guarantee or fair_share.
    whole,  -- True if the victim lost all its pods and went back to its queue.
    pods,  -- How many pods it lost.
    gpu,  -- Their GPUs.
    gpu_hours,  -- The GPU-hours that those pods had held since their lease.
    victim_side,  -- For fair_share, the queue or `queue/namespace` that was compared on the victim's side.
    claimant_side,  -- The same for the claimant. For guarantee, the guaranteed queue.
    victim_value,  -- For class and surplus, its class's priority. For fair_share, its side's share over weight.
    claimant_value,  -- The same for the claimant, counting its job.
    fair_share,  -- For fair_share, the fair share of the victim's side, over its weight.
    position,  -- The decision's row in `events`.
    victim AS victim_job_number,  -- As in `jobs`.
    claimant AS claimant_job_number  -- As in `jobs`.
FROM stored.preemptions

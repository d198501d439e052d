CREATE OR REPLACE MACRO hours_within(start, stop, since, until) AS
    greatest(epoch_ms(least(stop, until)) - epoch_ms(greatest(start, since)), 0) / 3.6e6;
CREATE OR REPLACE MACRO to_local(time, zone) AS
    CASE WHEN zone = 'UTC' THEN time ELSE timezone(zone, timezone('UTC', time)) END;
CREATE OR REPLACE MACRO to_utc(time, zone) AS
    CASE WHEN zone = 'UTC' THEN time ELSE timezone('UTC', timezone(zone, time)) END;
CREATE OR REPLACE MACRO in_queue(name, wanted) AS
    wanted IS NULL OR name = wanted OR name IN (
        SELECT below.queue FROM stored.queue_changes AS below GROUP BY below.queue
        HAVING list_contains(arg_max(below.path, below.cycle), wanted)
    )
;
CREATE OR REPLACE MACRO own_wait(phase) AS
    CASE phase WHEN 'dependent' THEN 'dependency' WHEN 'held' THEN 'victims_stopping' WHEN 'returning' THEN 'pods_stopping' END

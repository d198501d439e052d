groups:
  - name: fairlog
    rules:
      - alert: FairlogServerDown
        expr: up{job="fairlog"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The fairlog server cannot be scraped."
          description: "It is down, its token was revoked, or it cannot read the log. Run `fairlog status`."

      - alert: FairlogNoScheduler
        expr: fairlog_scheduler_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No scheduler is running, so nothing is decided."
          description: "Start `fairlog run scheduler`. If it exits, its last message says why."

      - alert: FairlogSchedulerBehind
        expr: fairlog_scheduler_lag_seconds > 60 and fairlog_scheduler_up == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Requests wait over a minute for a cycle."
          description: "Look at the scheduler's output and at the cycle times."

      - alert: FairlogIngesterBehind
        expr: min_over_time(fairlog_ingester_lag_messages[10m]) > 0 and delta(fairlog_ingester_lag_messages[10m]) >= 0 and increase(fairlog_cycles_total[10m]) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Messages wait in Kafka and nothing reads them."
          description: "Start or restart `fairlog run ingester`."

      - alert: FairlogCyclesSlow
        expr: histogram_quantile(0.9, rate(fairlog_cycle_duration_seconds_bucket[10m])) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One cycle in ten takes over 5 s."
          description: "Run `fairlog replay show` to see what the cycles do."

      - alert: FairlogNodesSilent
        expr: fairlog_nodes{state="silent"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool }} has nodes whose executor is not heard from."
          description: "`fairlog nodes` names them."

      - alert: FairlogQueueUnderGuarantee
        expr: fairlog_queue_under_guarantee == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} wants more and has less than its guarantee."
          description: "Run `fairlog audit under-guarantee`, and `fairlog explain` on a job that waits."

      - alert: FairlogQueueStarved
        expr: fairlog_queue_share < 0.5 * fairlog_queue_fair_share
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} has had under half its fair share for an hour."
          description: "Run `fairlog explain` on a job that waits."

      - alert: FairlogJobWaitsLong
        expr: fairlog_queue_oldest_wait_seconds > 86400
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "A job in queue {{ $labels.queue }} has waited over a day to start."
          description: "Run `fairlog audit oldest-jobs`."

      - alert: FairlogPreemptionStorm
        expr: increase(fairlog_queue_preemptions_total[15m]) > 500
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} was preempted over 500 times in 15 minutes."
          description: "Run `fairlog audit preempted-often`."

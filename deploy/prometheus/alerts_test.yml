# promtool test rules alerts_test.yml
rule_files:
  - alerts.yml

tests:
  - name: every alert is quiet at first, and fires once its trouble lasts
    interval: 1m
    input_series:
      - {series: 'up{job="fairlog"}', values: 1x20 0x100}
      - {series: 'fairlog_scheduler_up{instance="a"}', values: 1x20 0x100}
      - {series: 'fairlog_scheduler_up{instance="b"}', values: 1x120}
      - {series: 'fairlog_scheduler_lag_seconds{instance="a"}', values: 0x20 60+60x100}
      - {series: 'fairlog_scheduler_lag_seconds{instance="b"}', values: 0x20 60+60x100}
      - {series: fairlog_ingester_lag_messages, values: 3x120}
      - {series: fairlog_cycles_total, values: 0+1x20 20x100}
      - {series: 'fairlog_cycle_duration_seconds_bucket{le="5"}', values: 0+1x20 20x100}
      - {series: 'fairlog_cycle_duration_seconds_bucket{le="10"}', values: 0+1x120}
      - {series: 'fairlog_cycle_duration_seconds_bucket{le="+Inf"}', values: 0+1x120}
      - {series: 'fairlog_nodes{pool="p",state="ready"}', values: 4x120}
      - {series: 'fairlog_nodes{pool="p",state="silent"}', values: _x20 1x100}
      - {series: 'fairlog_queue_under_guarantee{pool="p",queue="q"}', values: 0x20 1x100}
      - {series: 'fairlog_queue_share{pool="p",queue="q"}', values: 0.4x20 0.1x100}
      - {series: 'fairlog_queue_fair_share{pool="p",queue="q"}', values: 0.5x120}
      - {series: 'fairlog_queue_oldest_wait_seconds{queue="q"}', values: 85000+60x120}
      - {series: 'fairlog_queue_preemptions_total{queue="q"}', values: 0+1x20 100+100x100}
    promql_expr_test:
      - expr: count(ALERTS)
        eval_time: 19m
        exp_samples: []
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 110m
        exp_samples: [{labels: "{}", value: 10}]
      - expr: count(ALERTS)
        eval_time: 110m
        exp_samples: [{labels: "{}", value: 10}]

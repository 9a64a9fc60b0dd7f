# For `promtool test rules`. Two API processes report the same figures.
rule_files: [../../deploy/alerts.yaml]
tests:
  - name: a busy cluster with one API down and a few failures is quiet
    interval: 1m
    input_series:
      - {series: 'up{job="earmark",instance="a"}', values: 1+0x20}
      - {series: 'up{job="earmark",instance="b"}', values: 1+0x15 0+0x4}
      - {series: 'earmark_worker_slots{instance="a"}', values: 2+0x20}
      - {series: 'earmark_broker_up{instance="a"}', values: 1+0x20}
      - {series: 'earmark_queued_jobs{instance="a"}', values: 50+0x20}
      - {series: 'earmark_running_jobs{instance="a"}', values: 2+0x20}
      - {series: 'earmark_oldest_queued_job_age_seconds{instance="a"}', values: 600+0x20}
      - {series: 'earmark_usage_event_lag_seconds{instance="a"}', values: 1+0x20}
      - {series: 'earmark_attempts_total{instance="a",outcome="succeeded"}', values: 0+9x20}
      - {series: 'earmark_attempts_total{instance="a",outcome="failed"}', values: 0+0x10 4+0x9}
      - {series: 'earmark_attempts_total{instance="b",outcome="failed"}', values: 0+0x10 4+0x9}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: each kind of trouble fires its alert once
    interval: 1m
    input_series:
      - {series: 'up{job="earmark",instance="a"}', values: 1+0x20}
      - {series: 'earmark_worker_slots{instance="a"}', values: 0+0x20}
      - {series: 'earmark_broker_up{instance="a"}', values: 0+0x20}
      - {series: 'earmark_queued_jobs{instance="a"}', values: 5+0x20}
      - {series: 'earmark_queued_jobs{instance="b"}', values: 5+0x20}
      - {series: 'earmark_running_jobs{instance="a"}', values: 0+0x20}
      - {series: 'earmark_running_jobs{instance="b"}', values: 0+0x20}
      - {series: 'earmark_oldest_queued_job_age_seconds{instance="a"}', values: 3600+60x20}
      - {series: 'earmark_usage_event_lag_seconds{instance="a"}', values: 0+60x20}
      - {series: 'earmark_lease_expiries_total{instance="a"}', values: 0+0x10 3+0x9}
      - {series: 'earmark_attempts_total{instance="a",outcome="expired"}', values: 0+0x10 3+0x9}
      - {series: 'earmark_attempts_total{instance="a",outcome="failed"}', values: 0+0x10 3+0x9}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EarmarkQueueStalled"}', value: 1}
          - {labels: '{alertname="EarmarkQueueSlow"}', value: 1}
          - {labels: '{alertname="EarmarkWorkersDying"}', value: 1}
          - {labels: '{alertname="EarmarkAttemptsFailing"}', value: 1}
          - {labels: '{alertname="EarmarkOutboxLate"}', value: 1}
          - {labels: '{alertname="EarmarkNoWorkers"}', value: 1}
          - {labels: '{alertname="EarmarkBrokerDown"}', value: 1}

  - name: no API answers
    interval: 1m
    input_series:
      - {series: 'up{job="earmark",instance="a"}', values: 0+0x5}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="EarmarkUnreachable"}', value: 1}

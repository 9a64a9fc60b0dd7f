# Prometheus rules, for a scrape job named earmark. The thresholds are starting points.
# Every API process reports the same figures, so each rule takes their `max`.
groups:
  - name: earmark
    rules:
      - alert: EarmarkUnreachable
        expr: absent(up{job="earmark"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No API process gives metrics, so the other alerts are blind.
      - alert: EarmarkQueueStalled
        expr: max(earmark_queued_jobs) > 0 and max(earmark_running_jobs) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Jobs are queued and none is running.
      - alert: EarmarkQueueSlow
        expr: max(earmark_oldest_queued_job_age_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A job has been queued for over an hour.
      - alert: EarmarkWorkersDying
        expr: max(increase(earmark_lease_expiries_total[15m])) > 2
        labels: {severity: warning}
        annotations:
          summary: Workers keep losing their leases.
      - alert: EarmarkAttemptsFailing
        # Not earmark_failures_total: a reason's series is born with its first failures in it,
        # and `increase` does not see those.
        expr: sum(max by (outcome) (increase(earmark_attempts_total{outcome=~"failed|expired"}[15m]))) > 5
        labels: {severity: warning}
        annotations:
          summary: Attempts keep failing.
      - alert: EarmarkOutboxLate
        expr: max(earmark_usage_event_lag_seconds) > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Bills and webhooks are late.
      - alert: EarmarkNoWorkers
        expr: max(earmark_worker_slots) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No worker is alive.
      - alert: EarmarkBrokerDown
        expr: max(earmark_broker_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No process reaches the broker. Work goes on by polling.

"""The job queue. Read transitions, claims, leases, failures, recovery, fairness, preemption."""

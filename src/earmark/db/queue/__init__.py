"""The job queue. Read in order: transitions, claims, leases, recovery, fairness, preemption."""

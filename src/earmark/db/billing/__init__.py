"""SQL for quotas, the outbox and the usage ledger."""

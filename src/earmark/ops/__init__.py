"""What an operator runs: the doctor, the health check and the migration to a cluster."""

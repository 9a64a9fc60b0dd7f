"""Error rate and speed on a reference set."""

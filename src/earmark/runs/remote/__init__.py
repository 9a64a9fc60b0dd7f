"""A run against a server: what `earmark submit` does."""

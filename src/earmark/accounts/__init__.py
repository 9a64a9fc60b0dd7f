"""Use cases for tenants and what they configure."""

"""SQL for tenants and what they configure: keys, sessions, profiles and webhooks."""

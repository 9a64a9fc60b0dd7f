"""Telling tenants' servers about events."""

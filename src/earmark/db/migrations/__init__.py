"""Alembic migrations. Versions are four-digit numbers, so that they compare as text."""

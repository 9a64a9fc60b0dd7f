"""Frozen types, errors and policy. Imports no other part of earmark."""

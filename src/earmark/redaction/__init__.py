"""Removing personal data from transcripts. These are pure functions."""

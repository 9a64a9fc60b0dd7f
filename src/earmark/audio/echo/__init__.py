"""Acoustic and line echo cancellation between the sides of a recorded call."""

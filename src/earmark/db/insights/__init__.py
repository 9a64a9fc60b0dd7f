"""Rules, and the figures and results that are stored for each call."""

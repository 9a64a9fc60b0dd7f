"""Speech to text: models, the hardware that runs them, and the engines. Knows nothing of jobs."""

"""OpenAI's transcription API, served from ordinary jobs."""

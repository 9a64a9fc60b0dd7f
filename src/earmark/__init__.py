"""Self-hosted batch transcription for recorded calls."""

"""Transcribing with a provider that has OpenAI's API."""

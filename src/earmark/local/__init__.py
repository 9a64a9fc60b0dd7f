"""Transcribing files of this machine: what `earmark transcribe` and the Python API do."""

"""A run on this machine: what `earmark transcribe` and the Python API do."""

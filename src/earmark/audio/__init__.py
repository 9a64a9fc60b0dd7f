"""Probing audio files, decoding them to 16 kHz samples and choosing their channels."""

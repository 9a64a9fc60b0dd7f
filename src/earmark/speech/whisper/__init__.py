"""Running Whisper on this machine."""

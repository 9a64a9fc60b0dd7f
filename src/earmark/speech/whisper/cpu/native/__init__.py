"""Whisper's layers in C, for x86-64 processors under Linux. docs/speech.md explains the design."""

"""Transcribing files of this machine on a server: what `earmark submit` does."""

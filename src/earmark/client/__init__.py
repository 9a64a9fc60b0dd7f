"""Transcribing files of this machine on a remote earmark."""

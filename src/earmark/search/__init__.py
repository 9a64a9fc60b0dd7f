"""Indexing transcripts, and finding what was said."""

"""SQL for recordings, submissions and transcripts, from their intake to their erasure."""

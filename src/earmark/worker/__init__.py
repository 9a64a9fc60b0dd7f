"""Workers: claim a job, run its engine in a child process, and settle the attempt."""

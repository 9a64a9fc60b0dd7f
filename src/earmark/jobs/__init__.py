"""What can be done with jobs, for the command line, the API and workers alike."""

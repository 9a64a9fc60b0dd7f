"""Use cases for jobs, which the commands, the API and the workers share."""

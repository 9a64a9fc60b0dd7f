"""What all converters share. `earmark.models.install` runs this package as a child process."""

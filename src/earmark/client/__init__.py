"""The HTTP client for an earmark server."""

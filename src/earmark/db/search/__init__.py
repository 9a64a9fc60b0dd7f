"""SQL for the search index."""

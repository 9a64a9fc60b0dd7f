"""Finding a rule's phrases in what was said, by their words or by their meaning."""

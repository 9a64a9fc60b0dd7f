"""The HTTP API. It accepts and reports work, and never loads a model."""

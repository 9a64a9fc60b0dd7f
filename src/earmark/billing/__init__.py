"""Usage: what was accepted, completed and can be billed."""

"""Use cases for usage: what was accepted, completed and can be billed."""

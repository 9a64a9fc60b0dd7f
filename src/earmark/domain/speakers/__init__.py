"""Who the speakers of a transcript are: their roles, and the names that users give them."""

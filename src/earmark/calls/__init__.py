"""Use cases for finished calls: reading, correcting, playing back and erasing them."""

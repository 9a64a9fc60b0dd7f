"""What a process does besides transcribing and answering requests."""

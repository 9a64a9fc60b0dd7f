"""Taking files to transcripts, on this machine or on a server."""

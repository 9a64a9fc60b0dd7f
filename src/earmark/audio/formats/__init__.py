"""What particular formats need beyond FFmpeg: signatures, headers, tags and layouts."""

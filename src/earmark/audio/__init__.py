"""From a file as people have it to 16 kHz samples: probe, decode and choose channels."""

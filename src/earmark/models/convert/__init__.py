"""From a Whisper model as it is published to the folders that earmark loads, without PyTorch.

`earmark.models.pull` runs this package as a child process.
"""

"""From a Whisper model as it is published to CTranslate2 folders, without PyTorch.

`earmark.speech.models.pull` runs this package as a child process.
"""

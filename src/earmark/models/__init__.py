"""Pulling, converting and caching every kind of model. Importing this loads nothing heavy.

`kinds` describes each kind. The names exported here are those for Whisper models.
"""

from earmark.models.install import OnProgress
from earmark.models.names import REPOSITORIES, canonical_name, default_model
from earmark.models.whisper import LocalModel, installed, locate, pull

__all__ = [
    "REPOSITORIES",
    "LocalModel",
    "OnProgress",
    "canonical_name",
    "default_model",
    "installed",
    "locate",
    "pull",
]

"""Whisper models by name: where they lie, and how they get there. Imports nothing heavy."""

from earmark.models.cache import LocalModel, installed, locate
from earmark.models.install import OnProgress, pull
from earmark.models.names import REPOSITORIES, canonical_name, default_model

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

"""The sentence-embedding model: where it lies, how it gets there, and running it.

Importing this loads no runtime.
"""

from earmark.embedding.cache import DEFAULT_MODEL, NO_MODEL, canonical_name, locate
from earmark.embedding.install import pull
from earmark.embedding.model import SentenceModel

__all__ = ["DEFAULT_MODEL", "NO_MODEL", "SentenceModel", "canonical_name", "locate", "pull"]

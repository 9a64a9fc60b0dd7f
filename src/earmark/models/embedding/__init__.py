"""The sentence-embedding model: where it lies, how it gets there, and running it.

Importing this loads no runtime.
"""

from earmark.models.embedding.cache import DEFAULT_MODEL, NO_MODEL, canonical_name, locate
from earmark.models.embedding.install import pull
from earmark.search.embedder import SentenceModel

__all__ = ["DEFAULT_MODEL", "NO_MODEL", "SentenceModel", "canonical_name", "locate", "pull"]

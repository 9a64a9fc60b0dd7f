"""The real embedding model, from the user's model cache."""

from earmark.domain.errors import ModelUnavailable
from earmark.models import embedding
from tests.conftest import MODELS_DIR
from tests.support import unavailable


def default_embedder():
    try:
        return embedding.pull(embedding.DEFAULT_MODEL, MODELS_DIR)
    except ModelUnavailable as error:
        unavailable(error.message)

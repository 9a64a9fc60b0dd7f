"""The real embedding model, from the user's model cache."""

from earmark.domain.errors import ModelUnavailable
from earmark.models import install
from earmark.models.kinds import EMBEDDING
from earmark.models.names import DEFAULT_EMBEDDING_MODEL
from earmark.search.embedder import SentenceModel
from tests.conftest import MODELS_DIR
from tests.support import needs, unavailable


def pull_embedder(name, models_dir, on_progress=None):
    return SentenceModel(install.pull(EMBEDDING, str(name), models_dir, on_progress))


def default_embedder():
    needs("models")
    try:
        return pull_embedder(DEFAULT_EMBEDDING_MODEL, MODELS_DIR)
    except ModelUnavailable as error:
        unavailable(error.message)

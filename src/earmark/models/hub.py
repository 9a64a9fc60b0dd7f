"""Downloads from Hugging Face, straight to a folder: the hub's own cache keeps no second copy."""

import contextlib
import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url, model_info
from huggingface_hub.utils.tqdm import tqdm

from earmark.domain.errors import ModelUnavailable
from earmark.models import OnProgress
from earmark.models.convert import layout

TIMEOUT_SECONDS = 30


def download_model(repository: str, folder: Path, report: OnProgress) -> str:
    """Fetch the files that conversion needs, all from one commit, and return that commit."""
    report("downloading", 0, None)
    with _explained():
        info = model_info(repository, timeout=TIMEOUT_SECONDS)
        names = {file.rfilename for file in info.siblings or ()}
        download = partial(hf_hub_download, repository, revision=info.sha, local_dir=folder)
        for name in sorted(names.intersection(layout.SMALL_FILES)):
            download(name)
        sizes = {
            name: get_hf_file_metadata(hf_hub_url(repository, name, revision=info.sha)).size or 0
            for name in layout.weight_files(names, folder)
        }
        total, done = sum(sizes.values()), 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            report("downloading", min(done, total), total)

        advance(0)
        for name in sizes:
            download(name, tqdm_class=_bar(advance))
    return str(info.sha)


def download_file(repository: str, name: str, folder: Path, commit: str | None = None) -> Path:
    with _explained():
        return Path(hf_hub_download(repository, name, revision=commit, local_dir=folder))


def _bar(advance: Callable[[int], None]) -> type[tqdm]:
    """Make a tqdm class that calls `advance`, since the hub reports progress in no other way."""

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO()})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            advance(int(n or 0))

        # Without these, a Xet download opens a second bar and every byte counts twice.
        def update_transfer(self, *args: Any, **options: Any) -> None:
            pass

        set_transfer_postfix_str = update_transfer

    return Bar


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError as error:
        raise ModelUnavailable(
            "is gated. Accept its terms on huggingface.co, and set HF_TOKEN to your access token."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise ModelUnavailable(
            "is neither a folder here nor a repository on Hugging Face. "
            "Check the spelling; for a private repository, set HF_TOKEN."
        ) from error
    except errors.HfHubHTTPError as error:
        raise ModelUnavailable(
            f"cannot be downloaded: Hugging Face answered {error.response.status_code}. "
            "Check the name and HF_TOKEN, or try again later."
        ) from error
    except (errors.OfflineModeIsEnabled, errors.LocalEntryNotFoundError, httpx2.HTTPError) as error:
        raise ModelUnavailable(
            "needs a download, and Hugging Face cannot be reached (or HF_HUB_OFFLINE is set). "
            "Run `earmark models pull` where it can, and copy the EARMARK_MODELS folder here."
        ) from error

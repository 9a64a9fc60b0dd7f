"""Install the peers outside the repository, and convert the published weights for each of them."""

import argparse
import functools
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download
from measure import PEERS_HOME
from peers import PEERS

from earmark import models
from earmark.domain.errors import EarmarkError
from earmark.settings import Settings


def download(model: models.LocalModel, folder: str) -> Path:
    """Fetch the very commit that earmark's own weights were made from."""
    repository = models.REPOSITORIES.get(model.name, model.name)
    if Path(repository).is_dir():
        return Path(repository)
    wanted = ["*.json", "merges.txt", "model.safetensors"]
    snapshot_download(repository, revision=model.commit, local_dir=folder, allow_patterns=wanted)
    return Path(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="*", metavar="PEER", help=f"default: {' '.join(PEERS)}")
    parser.add_argument("--models", nargs="+", default=["base", "small"])
    args = parser.parse_args()
    if unknown := set(args.peers) - set(PEERS):
        parser.error(f"there is no peer {unknown.pop()!r}")
    for name in args.models:
        model = models.pull(name, Settings().models)
        with tempfile.TemporaryDirectory() as scratch:
            source = functools.cache(functools.partial(download, model, scratch))
            for peer in args.peers or PEERS:
                weights = PEERS[peer].weights(PEERS_HOME, model)
                if not weights.exists():
                    # Under another name until it is whole, so that a stopped run can be repeated.
                    unfinished = weights.with_name(f"{weights.name}.unfinished")
                    shutil.rmtree(unfinished, ignore_errors=True)
                    unfinished.parent.mkdir(parents=True, exist_ok=True)
                    PEERS[peer].prepare(PEERS_HOME, source, unfinished)
                    unfinished.rename(weights)
                print(f"{model.name}, {peer}: {weights}")


if __name__ == "__main__":
    try:
        main()
    except (EarmarkError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))

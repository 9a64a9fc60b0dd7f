import sys
from pathlib import Path

import pytest

# The benchmarks are scripts that import their neighbours, and they run only on Linux.
sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]


@pytest.fixture
def save():
    """Save a made-up turn on an hour of audio, with some of its ten words wrong."""

    def save(group, run, speed, wrong=0):
        words = "the quick brown fox jumps over a very lazy dog"
        file = {"audio": "call.wav", "seconds": 3600, "language": "en", "detected": "en"}
        file |= {"reference": words, "hypothesis": " ".join(words.split()[wrong:])}
        cost = {"wall_seconds": 3600 / speed, "cpu_seconds": 3600 / speed}
        group.save(run, cost | {"largest_bytes": 1e8, "tree_bytes": 2e8, "files": [file]})

    return save

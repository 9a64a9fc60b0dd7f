"""The chaos run: `python -m tests.chaos --seed 1`. See docs/chaos.md."""

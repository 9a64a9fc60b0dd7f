"""The timed process: transcribe with one peer, and print each file's text and length as JSON."""

import argparse
import functools
import json
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, islice
from pathlib import Path

from peers import PEERS, Setting, audio

# As in faster-whisper's batched pipeline.
PAUSE_MS = 160


@functools.cache
def load(setting: Setting, home: Path, weights: Path, threads: int) -> Callable:
    return PEERS[setting.peer].load(home, weights, threads, setting.flags)


def transcribe(args: argparse.Namespace, threads: int, files: list[Path]) -> list[dict]:
    flags = args.setting.flags
    recordings, seconds = [], []
    for file in files:
        sides = audio.decode(file, "split" in flags and audio.is_stereo(file))
        seconds.append(sides.shape[1] / audio.RATE)
        if "vad" in flags:
            sides = [s[audio.speech_mask(s, min_silence_duration_ms=PAUSE_MS)] for s in sides]
        recordings.append([side for side in sides if len(side)])
    model = load(args.setting, args.home, args.weights, threads)
    heard = iter(model(list(chain.from_iterable(recordings))))
    results = []
    for sides, duration in zip(recordings, seconds, strict=True):
        parts = list(islice(heard, len(sides)))
        text = " ".join(text.strip() for text, _ in parts)
        results.append(
            {"text": text, "duration": duration, "language": parts[0][1] if parts else None}
        )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setting", type=Setting.parse)
    parser.add_argument("home", type=Path)
    parser.add_argument("weights", type=Path)
    parser.add_argument("cores", type=int)
    parser.add_argument("files", nargs="+", type=Path)
    args = parser.parse_args()
    processes, threads = (args.cores, 1) if "percore" in args.setting.flags else (1, args.cores)

    # Largest first, so that no process is left working alone at the end.
    files = sorted(args.files, key=lambda file: -file.stat().st_size)
    count = min(processes, len(files)) if PEERS[args.setting.peer].LOADS_EACH_CALL else len(files)
    shares = [files[first::count] for first in range(count)]
    work = functools.partial(transcribe, args, threads)
    if processes == 1:
        results = list(map(work, shares))
    else:
        with ProcessPoolExecutor(processes) as pool:
            results = list(pool.map(work, shares))
    by_file = dict(zip(chain(*shares), chain(*results), strict=True))
    print(json.dumps([by_file[file] for file in args.files]))


if __name__ == "__main__":
    main()

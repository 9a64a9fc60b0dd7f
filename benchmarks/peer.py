"""Transcribe with faster-whisper alone, and print each file's text and length as JSON."""

import argparse
import functools
import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

DECODINGS = {"default": {}, "greedy": {"beam_size": 1}, "batched": {"beam_size": 1}}


@functools.cache
def load(weights: str, threads: int, batched: bool):
    # Imported here, so that a parent that only hands out files adds little to the peak memory.
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    model = WhisperModel(weights, device="cpu", compute_type="int8", cpu_threads=threads)
    return BatchedInferencePipeline(model) if batched else model


def transcribe(args: argparse.Namespace, file: str) -> dict:
    import av
    from faster_whisper import decode_audio

    model = load(args.weights, args.threads, args.decoding == "batched")
    sides, options = [file], DECODINGS[args.decoding]
    if args.split:
        with av.open(file) as container:
            stereo = container.streams.audio[0].channels == 2
        if stereo:
            sides = decode_audio(file, split_stereo=True)
    segments = []
    for side in sides:
        found, info = model.transcribe(side, **options)
        segments += found
    text = "".join(segment.text for segment in segments)  # With --split, one side after the other.
    return {"text": text.strip(), "duration": info.duration, "language": info.language}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights")
    parser.add_argument("files", nargs="+")
    parser.add_argument("--decoding", choices=DECODINGS, default="default")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--split", action="store_true")
    args = parser.parse_args()

    # Largest first, so that no process is left working alone at the end.
    files = sorted(args.files, key=lambda file: -Path(file).stat().st_size)
    work = functools.partial(transcribe, args)
    if args.processes == 1:
        results = list(map(work, files))
    else:
        with ProcessPoolExecutor(args.processes) as pool:
            results = list(pool.map(work, files))
    by_file = dict(zip(files, results, strict=True))
    print(json.dumps([by_file[file] for file in args.files]))


if __name__ == "__main__":
    main()

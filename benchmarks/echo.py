"""Clean stereo calls beside the same calls with echo: channels, detected speech, WER and time.

The manifest's calls must have one party on each channel. Needs ffmpeg, and sox for AMR.
"""

import argparse
import io
import subprocess
import tempfile
import time
import wave
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from measure import run_earmark

from earmark.audio.channels import Track, choose_tracks
from earmark.audio.decode import Decoder
from earmark.audio.echo.cancel import without_echo
from earmark.domain.options import FileLimits
from earmark.runs.evaluation.manifest import read_manifest
from earmark.runs.evaluation.scoring import score, total
from earmark.speech.audio_buffer import AudioBuffer
from earmark.speech.vad import FRAME_SECONDS

RATE = 8000
SIDES = (Track(0, (1.0, 0.0)), Track(1, (0.0, 1.0)))
CODECS = {
    "G.711": "-c:a pcm_mulaw -f wav",
    "GSM": "-c:a libgsm_ms -f wav",
    "Opus": "-c:a libopus -b:a 12k -f ogg",
    "MP3": "-c:a libmp3lame -b:a 16k -f mp3",
}


def pipe(command: str, data: bytes) -> bytes:
    return subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout


def coded(samples: np.ndarray, codec: str) -> np.ndarray:
    raw, data = f"-f f32le -ar {RATE} -ac 1", samples.astype("<f4").tobytes()
    if codec == "AMR":
        data = pipe(f"sox -R -t f32 -r {RATE} -c 1 - -C 4 -t amr-nb -", data)
        data = pipe("sox -R -t amr-nb - -t f32 -", data)
    else:
        data = pipe(f"ffmpeg {raw} -i - {CODECS[codec]} -", data)
        data = pipe(f"ffmpeg -i - {raw} -", data)
    return np.pad(np.frombuffer(data, "<f4"), (0, RATE))[: len(samples)]


def heard(side: np.ndarray, db: float, ms: float, room: float = 0, codec: str = "") -> np.ndarray:
    """One side as the other hears it. A `room` dies away by 60 dB in that many seconds."""
    response = np.ones(1)
    if room:
        taps = round(room * RATE)
        tail = np.random.default_rng(0).normal(size=taps) * np.geomspace(1, 1e-3, taps)
        response = np.convolve(np.append(1, tail / np.linalg.norm(tail)), [1, 1, -1, -1])
    response = np.pad(response / np.linalg.norm(response), (round(ms * RATE / 1000), 0))
    size = 1 << (len(side) + len(response)).bit_length()
    echo = np.fft.irfft(np.fft.rfft(side, size) * np.fft.rfft(response, size))[: len(side)]
    echo *= 10 ** (-db / 20)
    return coded(echo, codec) if codec else echo


def both(call: np.ndarray, db: float, ms: float, **path: float | str) -> np.ndarray:
    return call + [heard(side, db, ms, **path) for side in call[::-1]]


def coded_file(call: np.ndarray, codec: str) -> np.ndarray:
    return np.stack([coded(side, codec) for side in both(call, 15, 150)])


def drifting(side: np.ndarray, ppm: float = 50) -> np.ndarray:
    size = 1 << len(side).bit_length()
    finer = 4 * np.fft.irfft(np.fft.rfft(side, size), 4 * size)
    return np.interp(4 * np.arange(len(side)) * (1 - ppm / 1e6), np.arange(len(finer)), finer)


def in_mid_call(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return np.where(np.arange(before.shape[1]) < before.shape[1] * 0.4, before, after)


CONDITIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "6 dB, 5 ms": partial(both, db=6, ms=5),
    "12 dB, 40 ms": partial(both, db=12, ms=40),
    "20 dB, 200 ms": partial(both, db=20, ms=200),
    "30 dB, 120 ms": partial(both, db=30, ms=120),
    "6 dB, 500 ms": partial(both, db=6, ms=500),
    "One direction": lambda call: call + np.outer([1, 0], heard(call[1], 10, 300)),
    "Reverberant": partial(both, db=12, ms=80, room=0.4),
    "Changing path": lambda call: in_mid_call(both(call, 12, 60), both(call, 18, 260)),
    "Beginning late": lambda call: in_mid_call(call, both(call, 12, 180)),
    "Drifting 50 ppm": lambda call: call + [heard(drifting(s), 14, 100) for s in call[::-1]],
    "Quiet far party": lambda call: both(call * [[0.1], [1]], 15, 100),
    **{f"{c} path": partial(both, db=15, ms=220, codec=c) for c in ("GSM", "AMR", "Opus")},
    **{f"{c} file": partial(coded_file, codec=c) for c in ("G.711", "GSM", "MP3")},
}


def read(path: Path) -> np.ndarray:
    data = pipe(f"ffmpeg -i - -f f32le -ar {RATE} -ac 2 -", path.read_bytes())
    return np.frombuffer(data, "<f4").reshape(-1, 2).T


def wav(call: np.ndarray) -> bytes:
    with wave.open(target := io.BytesIO(), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.rint(call.T.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return target.getvalue()


def decoded(data: bytes) -> np.ndarray:
    with Decoder(io.BytesIO(data), FileLimits()) as decoder:
        return np.concatenate(list(decoder), axis=1)


def speech(data: bytes) -> np.ndarray:
    """Whether the VAD finds speech, for each side and frame."""
    buffer = AudioBuffer([decoded(data)], SIDES)
    end = buffer.read_to(10**9)
    return np.stack([buffer.probabilities(side, 0, end) > 0.5 for side in (0, 1)])


def seconds_beyond(found: np.ndarray, other: np.ndarray) -> float:
    """The speech in `found` that is more than a quarter of a second from any in `other`."""
    near = np.stack([np.convolve(side, np.ones(17), "same") > 0 for side in other])
    return (found & ~near).sum() * FRAME_SECONDS


def transcribe(files: list[bytes], model: str) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{number}.wav") for number in range(len(files))]
        for path, data in zip(paths, files, strict=True):
            path.write_bytes(data)
        return [transcript["text"] for transcript in run_earmark(paths, model)[1]]


def cpu_ms(files: list[bytes]) -> float:
    """The CPU time that finding and removing echo adds to each second of a call."""
    calls = [decoded(data) for data in files]
    started = time.process_time()
    for call in calls:
        AudioBuffer([call], SIDES).read_to(10**9)
    return 1000 * (time.process_time() - started) / sum(call.shape[1] / 16_000 for call in calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--model", help="also transcribe with this model")
    parser.add_argument("--calls", type=int, help="calls for each condition, taken in rotation")
    args = parser.parse_args()
    references = read_manifest(args.manifest)
    calls = [read(reference.audio) for reference in references]
    clean = [wav(call) for call in calls]
    spoken = [speech(data) for data in clean]
    untouched = sum(without_echo(each) is each for each in map(decoded, clean))
    print(f"{untouched} of {len(calls)} clean calls are untouched, at {cpu_ms(clean):.2f} ms/s.\n")

    print("| Echo | Two sides | Speech added | Speech lost |\n|---|--:|--:|--:|")
    count, echoed, used = args.calls or len(calls), [], []
    for name, condition in CONDITIONS.items():
        chosen = [(len(used) + step) % len(calls) for step in range(count)]
        files = [wav(condition(calls[number])) for number in chosen]
        split = sum(choose_tracks(io.BytesIO(f), "auto", FileLimits()) == SIDES for f in files)
        found = np.hstack([speech(data) for data in files])
        wanted = np.hstack([spoken[number] for number in chosen])
        whole = wanted.sum() * FRAME_SECONDS
        added, lost = seconds_beyond(found, wanted) / whole, seconds_beyond(wanted, found) / whole
        print(f"| {name} | {split} of {count} | {added:.1%} | {lost:.1%} |", flush=True)
        echoed += files
        used += chosen
    print(f"\nCalls with echo take {cpu_ms(echoed[::count]):.1f} ms/s.")
    if not args.model:
        return

    texts = transcribe(clean + echoed, args.model)
    numbers = [*range(len(calls)), *used]
    scores = [score(references[n].text, text, "en") for n, text in zip(numbers, texts, strict=True)]
    before, after = [scores[number] for number in used], scores[len(calls) :]
    rows = {name: slice(row * count, (row + 1) * count) for row, name in enumerate(CONDITIONS)}
    print("\n| Echo | WER, clean | WER, with echo |\n|---|--:|--:|")
    for name, part in (rows | {"All": slice(None)}).items():
        print(f"| {name} | {total(before[part]).rate:.1%} | {total(after[part]).rate:.1%} |")


if __name__ == "__main__":
    main()

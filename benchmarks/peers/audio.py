"""Audio as the peers take it: whole files in memory, as float32 at 16 kHz."""

import wave
from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

RATE = 16000


def is_stereo(file: Path) -> bool:
    with av.open(file) as container:
        return container.streams.audio[0].channels == 2


def decode(file: Path, stereo: bool) -> np.ndarray:
    """Return one row for each side, or a single row with the mix."""
    resampler = av.AudioResampler("s16p", "stereo" if stereo else "mono", RATE, frame_size=RATE)
    with av.open(file) as container:
        frames = [out for frame in container.decode(audio=0) for out in resampler.resample(frame)]
    blocks = [frame.to_ndarray() for frame in (*frames, *resampler.resample(None))]
    return np.concatenate(blocks, axis=1) / np.float32(32768)


def speech_mask(signal: np.ndarray, **options: int) -> np.ndarray:
    """Mark the samples that Silero's model takes for speech."""
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    mask = np.zeros(len(signal), bool)
    for span in get_speech_timestamps(signal, VadOptions(**options)):
        mask[span["start"] : span["end"]] = True
    return mask


def write(file: Path, blocks: Iterable[np.ndarray], channels: int = 1) -> None:
    with wave.open(str(file), "wb") as output:
        output.setparams((channels, 2, RATE, 0, "NONE", ""))
        for block in blocks:
            output.writeframesraw((block.T * 32768).astype("<i2").tobytes())

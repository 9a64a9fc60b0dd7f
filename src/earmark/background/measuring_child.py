"""The process that detects one recording's speech. It sends each channel's, or an error."""

import pickle
import sys
from collections.abc import Sequence

from earmark.audio.channels import Track, open_tracks
from earmark.audio.decode import Decoder
from earmark.domain.children import lower_priority, take_pipes
from earmark.domain.errors import Unusable
from earmark.domain.raw import AudioFile
from earmark.speech.audio_buffer import CHUNK, AudioBuffer
from earmark.speech.vad import speech_times


def detect(
    decoder: Decoder, tracks: Sequence[Track]
) -> dict[int | None, list[tuple[float, float]]]:
    buffer, start = AudioBuffer(decoder, tracks), 0
    found: list[list[tuple[float, float]]] = [[] for _ in tracks]
    while buffer.advance_to(start):
        end = buffer.read_to(start + CHUNK)
        for track, speech in enumerate(found):
            speech += speech_times(buffer.probabilities(track, start, end), start)
        start = end
    return {track.channel: speech for track, speech in zip(tracks, found, strict=True)}


def main() -> None:
    lower_priority(int(sys.argv[1]))
    requests, replies = take_pipes()
    path, raw_format, limits, channels = pickle.load(requests)
    with replies:
        try:
            with (
                AudioFile(path, raw_format) as file,
                open_tracks(file, channels, limits) as (tracks, decoder),
            ):
                found = detect(decoder, tracks)
            pickle.dump(found, replies)
        except Unusable as error:
            pickle.dump(error, replies)


if __name__ == "__main__":
    main()

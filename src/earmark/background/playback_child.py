"""The process that makes one playable copy. It sends pieces of MP3, then a waveform or an error."""

import pickle

from earmark.audio.decode import Decoder
from earmark.audio.playable import Waveform, as_mp3
from earmark.domain.children import take_pipes
from earmark.domain.errors import Unusable
from earmark.domain.raw import AudioFile


def main() -> None:
    requests, replies = take_pipes()
    path, raw_format, limits = pickle.load(requests)
    try:
        with AudioFile(path, raw_format) as file, Decoder(file, limits) as decoder:
            waveform = Waveform(decoder.channels)
            for piece in as_mp3(decoder, waveform):
                pickle.dump(piece, replies)
            pickle.dump(waveform.to_json(), replies)
    except Unusable as error:
        pickle.dump(error, replies)
    replies.close()


if __name__ == "__main__":
    main()

"""Suppress the echo that no linear filter predicts: a codec's noise and a room's long tail.

Even a faint remainder matters, since quiet audio is amplified before speech is detected.
"""

import numpy as np

from earmark.audio.echo.spectra import TINY, Flags, Powers, Spectra, around, by_band, by_bin, hops

# A room whose sound dies away by 60 dB in 0.9 s.
_TAIL = hops(0.9)
_DECAY = np.geomspace(1, 1e-6, _TAIL, dtype=np.float32)
# A codec spreads some of each band's power over all the others.
_SPREAD = 0.01
_LEAK_PERCENTILE = 70
_LEAK_RANGE = 10.0
_SMALL_LEAK = 0.01
_MARGIN = 4.0
_ABOVE_NOISE = 3.0
_SHORTEST_SOUND = hops(0.04)
_HANGOVER = hops(0.15)
_LEAST_GAIN = 0.1


def suppress(left: Spectra, predicted: Spectra, only_echo: Flags) -> Spectra:
    """Silence the frames that hold only residual echo, and turn it down where both parties speak.

    `left` is what remains after `predicted` was subtracted. The frames marked `only_echo` show how
    much of the echo leaks through.
    """
    heard = around(by_band(left), 1)
    noise = np.percentile(heard, 15, axis=0).astype(np.float32)
    echo = _lingering(around(by_band(predicted), 1))
    echo += _SPREAD * echo.mean(axis=1, keepdims=True) + TINY
    leaked = np.maximum(heard - noise, 0)[only_echo]
    # A party who is quieter than the echo hides in these frames, and must not pass for a leak.
    shares = leaked.sum(axis=1) / echo[only_echo].sum(axis=1)
    is_usual = shares <= max(_LEAK_RANGE * np.percentile(shares, 30), _SMALL_LEAK)
    leaks = (leaked / echo[only_echo])[is_usual]
    residual = echo * np.percentile(leaks, _LEAK_PERCENTILE, axis=0).astype(np.float32)

    own = np.maximum(heard - _MARGIN * residual - _ABOVE_NOISE * noise, 0).sum(axis=1)
    stands_out = own > residual.sum(axis=1) + noise.sum()
    speaks = around(around(stands_out, _SHORTEST_SOUND) > 0.99, _HANGOVER) > 0
    is_masked = residual.sum(axis=1) < 0.1 * noise.sum()
    gain = np.maximum(1 - residual / (heard + TINY), _LEAST_GAIN) * (speaks | is_masked)[:, None]
    return left * by_bin(gain)


def _lingering(powers: Powers) -> Powers:
    held = powers.copy()
    for age, decay in enumerate(_DECAY[1 : len(powers)], start=1):
        np.maximum(held[age:], decay * powers[:-age], out=held[age:])
    return held

"""Suppress the echo that no linear filter predicts: a codec's noise and a room's long tail.

Even a faint remainder matters, since quiet audio is amplified before speech is detected.
"""

import numpy as np

from earmark.audio.echo.spectra import TINY, Flags, Powers, Spectra, around, by_band, by_bin, hops

# A room whose sound dies away by 60 dB in 0.9 s.
_DECAY = np.geomspace(1, 1e-6, hops(0.9), dtype=np.float32)
# A codec's noise comes with the echo, but what the filter misses of a room comes after its end.
_DECAYS = (_DECAY, np.pad(_DECAY, (hops(0.2), 0), mode="edge"))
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
    echo, above_noise = around(by_band(predicted), 1), np.maximum(heard - noise, 0)
    residual = np.max(
        [_leaked(_lingering(echo, decay), above_noise, only_echo) for decay in _DECAYS], axis=0
    )

    own = np.maximum(heard - _MARGIN * residual - _ABOVE_NOISE * noise, 0).sum(axis=1)
    stands_out = own > residual.sum(axis=1) + noise.sum()
    speaks = around(around(stands_out, _SHORTEST_SOUND) > 0.99, _HANGOVER) > 0
    is_masked = residual.sum(axis=1) < 0.1 * noise.sum()
    gain = np.maximum(1 - residual / (heard + TINY), _LEAST_GAIN) * (speaks | is_masked)[:, None]
    return left * by_bin(gain)


def _leaked(echo: Powers, heard: Powers, only_echo: Flags) -> Powers:
    """Scale each band of the echo by how much of it is heard in the frames with nothing else."""
    echo = echo + _SPREAD * echo.mean(axis=1, keepdims=True) + TINY
    leaked, alone = heard[only_echo], echo[only_echo]
    # A party who is quieter than the echo hides in these frames, and must not pass for a leak.
    shares = leaked.sum(axis=1) / alone.sum(axis=1)
    is_usual = shares <= max(_LEAK_RANGE * float(np.percentile(shares, 30)), _SMALL_LEAK)
    leak = np.percentile((leaked / alone)[is_usual], _LEAK_PERCENTILE, axis=0)
    scaled: Powers = echo * leak.astype(np.float32)
    return scaled


def _lingering(powers: Powers, decay: Powers) -> Powers:
    held = powers.copy()
    for age, share in enumerate(decay[1 : len(powers)], start=1):
        np.maximum(held[age:], share * powers[:-age], out=held[age:])
    return held

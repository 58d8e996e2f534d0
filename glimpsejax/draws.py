"""Random draws that depend on the seed and on what they are for, never on order or batch."""

import numpy as np

from glimpsejax.store import fingerprint


def generator(seed: int, *purpose: str | int) -> np.random.Generator:
    """The random stream for one purpose, such as a recording's noise segment."""
    return np.random.default_rng(int(fingerprint(seed, *purpose), 16))

"""What a format's reader gives back."""

from dataclasses import dataclass

import numpy as np

MOST_FRAMES = 5_000_000
MOST_BYTES = 3 * 2**30


class MotionFault(Exception):
    """What is wrong with a file, worded to follow its name."""


@dataclass(frozen=True)
class Track:
    """One hand through one take, in our joint order but in the file's units, lost frames and all."""

    name: str  # of the take; empty where the file has just one
    joints: np.ndarray  # (N, 21, 3)
    frames: np.ndarray  # (N,), each frame's number in the file

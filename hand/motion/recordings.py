"""Clean a file's tracks: leave out lost frames, and find the units and the side."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import HandforgeError
from ..geometry import unit
from ..skeleton import Side, bones, hand_length
from .arrays import read_arrays
from .track import MOST_BYTES, MOST_FRAMES, MotionFault, Track

_READERS = {".npy": read_arrays, ".npz": read_arrays}
# The mean sine of the bend at the finger joints. No hand bends this far backwards.
_CERTAIN_CURL = 0.3
_DOUBTFUL_CURL = 0.02


@dataclass(frozen=True)
class Recording:
    name: str  # of the take; empty where the file has just one
    side: Side
    joints_mm: np.ndarray  # (N, 21, 3) float32
    frames: np.ndarray  # (N,), each frame's number in the file


@dataclass(frozen=True)
class Motion:
    recordings: list[Recording]
    lost_frames: int


def motion_files(path: Path) -> list[Path]:
    """`path` itself, or the motion files anywhere in that folder."""
    if not path.is_dir():
        return [path]
    files = sorted(p for p in path.rglob("[!.]*") if p.suffix.lower() in _READERS and p.is_file())
    if not files:
        raise HandforgeError(f"{path} holds no motion files ({', '.join(_READERS)})")
    return files


def read_motion(path: Path | str, flat_side: Side = "right") -> Motion:
    """`flat_side` is the side of a hand that stays so flat that it is its own mirror image."""
    path = Path(path)
    try:
        if not path.is_file():
            raise MotionFault("is a folder, not a motion file" if path.is_dir() else "does not exist")
        if path.suffix.lower() not in _READERS:
            raise MotionFault(f"is not a motion file that handforge reads ({', '.join(_READERS)})")
        if path.stat().st_size > MOST_BYTES:
            raise MotionFault(f"is larger than {MOST_BYTES >> 30} GiB")
        tracks = _READERS[path.suffix.lower()](path)
        total = sum(len(track.frames) for track in tracks)
        if total > MOST_FRAMES:
            raise MotionFault(f"has {total:,} frames; the limit is {MOST_FRAMES:,}")
        recordings = [recording for track in tracks for recording in _cleaned(track, flat_side)]
        if not recordings:
            raise MotionFault(f"has no usable frame: all {total} lack joints" if total else "has no frames")
    except MotionFault as fault:
        raise HandforgeError(f"{path} {fault}") from fault
    return Motion(recordings, total - sum(len(recording.frames) for recording in recordings))


def _cleaned(track: Track, flat_side: Side) -> list[Recording]:
    with np.errstate(all="ignore"):
        joints = np.asarray(track.joints, np.float32)
        lengths = np.linalg.norm(bones(joints), axis=-1)
    # Trackers mark a lost hand with NaN or by putting every joint in one place.
    good = np.isfinite(lengths).all(1) & (lengths[:, 1:].min(1) > 0)
    if not good.any():
        return []
    joints, frames, typical = joints[good], track.frames[good], np.median(lengths[good], axis=0).reshape(5, 4)
    if (typical[1:, 0] < typical[1:, 1:].max(1)).any():
        raise MotionFault(
            "does not have the proportions of a hand. Joints must be in this order: wrist, then thumb, index, middle, "
            "ring and little finger, each from base to tip"
        )
    joints *= 10.0 ** round(np.log10(180 / np.median(hand_length(joints))))
    curl = _curl(joints)
    usual = np.median(curl)
    usually_right = usual > 0 if abs(usual) > _DOUBTFUL_CURL else flat_side == "right"
    right = np.where(np.abs(curl) > _CERTAIN_CURL, curl > 0, usually_right)
    sides: tuple[tuple[Side, np.ndarray], ...] = (("right", right), ("left", ~right))
    return [Recording(track.name, side, joints[rows], frames[rows]) for side, rows in sides if rows.any()]


def _curl(joints: np.ndarray) -> np.ndarray:
    """(N,) positive where fingers bend, and the thumb lies, on the side where a right hand has its palm."""
    towards_thumb = unit(joints[:, 5] - joints[:, 17])
    fingers = unit(bones(joints)[:, 4:]).reshape(-1, 4, 4, 3)
    bends = np.einsum("nfji,ni->n", np.cross(fingers[:, :, :-1], fingers[:, :, 1:]), towards_thumb) / 12
    out_of_palm = unit(np.cross(towards_thumb, joints[:, 9] - joints[:, 0]))
    return bends + 0.25 * (unit(joints[:, 3] - joints[:, 0]) * out_of_palm).sum(-1)

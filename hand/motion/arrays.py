"""Joints stored by numpy, in .npy and .npz files."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from .track import MOST_BYTES, MotionFault, Track

_PREFERRED_NAMES = ("joints_3d_mm", "joints_mm", "joints")
_EXPECTED = "(N, 21, 3) or (N, 63) numbers"


def read_arrays(path: Path) -> list[Track]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return _tracks(loaded, None)
        with loaded:
            if sum(member.file_size for member in loaded.zip.infolist()) > MOST_BYTES:
                raise MotionFault(f"unpacks to more than {MOST_BYTES >> 30} GiB")
            return _tracks(loaded[_joints_name(loaded)], loaded.get("sequence"))
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if "pickle" in str(error) or "Python objects" in str(error):
            raise MotionFault("is not a plain numpy file of numbers (pickled objects are never loaded)") from error
        raise MotionFault(f"is damaged or is not a numpy file: {error}") from error


def _joints_name(archive: np.lib.npyio.NpzFile) -> str:
    for name in _PREFERRED_NAMES:
        if name in archive:
            return name
    names = [name for name in archive if _as_joints(np.asarray(archive[name])) is not None]
    if len(names) > 1:
        raise MotionFault(f"holds several arrays of joints ({', '.join(names)}): name the one to use `joints`")
    if not names:
        raise MotionFault(f"holds no array of {_EXPECTED}, only: {', '.join(archive) or 'nothing'}")
    return names[0]


def _as_joints(array: np.ndarray) -> np.ndarray | None:
    shape = tuple(size for size in array.shape if size != 1)
    fits = (shape[-2:] == (21, 3) and len(shape) <= 3) or (shape[-1:] == (63,) and len(shape) <= 2)
    return array.reshape(-1, 21, 3) if fits and array.dtype.kind in "fiu" else None


def _tracks(array: np.ndarray, sequence: np.ndarray | None) -> list[Track]:
    joints = _as_joints(array)
    if joints is None:
        raise MotionFault(f"holds {array.dtype} of shape {array.shape}, not {_EXPECTED}")
    if sequence is None:
        return [Track("", joints, np.arange(len(joints)))]
    if sequence.shape != (len(joints),):
        raise MotionFault(f"has {len(joints)} frames, but its `sequence` has the shape {sequence.shape}")
    order = np.argsort(sequence, kind="stable")
    names, starts = np.unique(sequence[order], return_index=True)
    takes = zip(names.astype(str).tolist(), np.split(order, starts[1:]), strict=False)
    return [Track(name, joints[frames], frames) for name, frames in takes]

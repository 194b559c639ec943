"""A job's motion, backgrounds and lights: checked once, named without their paths, and divided among splits."""

import hashlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..blender_assets.lights import bundled_hdris
from ..hand.files import sha256_of
from ..hand.motion import motion_files, read_motion
from ..hand.skeleton import mirror
from ..media.photos import Photo, find_photos
from .config import Config

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Take:
    """One recording, mirrored if need be into a right hand."""

    motion_id: str
    joints_mm: np.ndarray  # (N, 21, 3)
    frames: np.ndarray  # (N,)


@dataclass(frozen=True)
class SplitInputs:
    """What one split draws from."""

    takes: list[Take]  # none: the built-in prior
    take_odds: np.ndarray  # cumulative
    photos: list[Photo]  # none: built-in backgrounds
    panoramas: list[Path]  # for built-in backgrounds
    hdris: list[Path]


@dataclass(frozen=True)
class Inputs:
    splits: dict[str, SplitInputs]
    described: dict[str, Any]  # by base name and hash, under the config's keys
    shared_between_splits: list[str]

    @property
    def size_bytes(self) -> int:
        """About how much it takes to send these to a worker."""
        return sum(500 * len(s.photos) + sum(take.joints_mm.nbytes for take in s.takes) for s in self.splits.values())


def input_id(path: Path, sha256: str) -> str:
    """A name that tells files of one base name apart."""
    return f"{path.name}@{sha256[:8]}"


def load_inputs(config: Config) -> Inputs:
    files = {sha256_of(file): file for path in config.motion for file in motion_files(path)}
    recordings = [takes for sha256 in sorted(files) for takes in _recordings(files[sha256], sha256)]
    photos = find_photos(config.backgrounds) if config.backgrounds else []
    hdris = bundled_hdris()

    frame_counts = [sum(len(take.frames) for take in takes) for takes in recordings]
    own_recordings = divide(frame_counts, config.splits, np.random.default_rng([config.seed, 1]))
    own_pictures = divide([1] * len(photos or hdris), config.splits, np.random.default_rng([config.seed, 2]))
    splits = {}
    for name in config.splits:
        takes = [take for number in own_recordings[name] for take in recordings[number]]
        # By the root of its length: a long recording repeats itself, and should not drown the short ones.
        odds = np.cumsum([len(take.frames) ** 0.5 for take in takes])
        own_photos = [photos[number] for number in own_pictures[name]] if photos else []
        panoramas = [] if photos else [hdris[number] for number in own_pictures[name]]
        splits[name] = SplitInputs(takes, odds, own_photos, panoramas, hdris)

    counts = {"motion": len(recordings), "backgrounds": len(photos or hdris)}
    described = {
        "motion": [{"name": files[sha256].name, "sha256": sha256} for sha256 in sorted(files)],
        "backgrounds": _describe_folder(config.backgrounds, (input_id(p.path, "") + p.sha256 for p in photos)),
    }
    return Inputs(splits, described, [name for name, count in counts.items() if 0 < count < len(config.splits)])


def divide(sizes: list[int], shares: dict[str, float], rng: np.random.Generator) -> dict[str, list[int]]:
    """Give each split items of its own, near its share of their total size. Too few items go to every split.

    The smaller splits choose first, and take the largest items that fit, so that short rare ones stay in training.
    """
    if len(sizes) < len(shares):
        return {name: list(range(len(sizes))) for name in shares}
    left = sorted(rng.permutation(len(sizes)).tolist(), key=lambda item: -sizes[item])
    names, divided = list(shares), {}
    while len(names) > 1:
        name, taken = names.pop(), set[int]()
        room = round(shares[name] * sum(sizes))
        for item in left:
            if sizes[item] <= room and len(left) - len(taken) > len(names):
                taken.add(item)
                room -= sizes[item]
        taken = taken or {left[-1]}
        divided[name], left = sorted(taken), [item for item in left if item not in taken]
    return divided | {names[0]: sorted(left)}


def _recordings(path: Path, sha256: str) -> list[list[Take]]:
    """A list of takes for each recording: its two hands must land in the same split."""
    motion = read_motion(path)
    if motion.lost_frames:
        log.warning(f"{path.name}: left out {motion.lost_frames} frames with missing joints")
    grouped: dict[str, list[Take]] = {}
    for recording in motion.recordings:
        motion_id = f"{input_id(path, sha256)}:{recording.name}".removesuffix(":")
        joints_mm = recording.joints_mm * mirror(recording.side).astype(np.float32)
        grouped.setdefault(motion_id, []).append(Take(motion_id, joints_mm, recording.frames))
    return list(grouped.values())


def _describe_folder(folder: Path | None, names_and_hashes: Iterable[str]) -> dict[str, Any] | None:
    if folder is None:
        return None
    lines = list(names_and_hashes)
    sha256 = hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()
    return {"name": folder.resolve().name, "files": len(lines), "sha256": sha256}

"""What `predict` and `evaluate` are given: a COCO file, or one of our datasets."""

from functools import partial
from pathlib import Path

import numpy as np

from ..hand.errors import HandforgeError
from ..hand.parts import Visibility
from ..shards.catalogue import Catalogue
from ..shards.manifest import MANIFEST_NAME, read_manifest
from ..media.coco import Boxed, Picture, read_coco

FORMATS = ("coco", "handforge")
HELD_OUT_SPLITS = ("val", "validation", "test")


def read_truth(
    path: Path | str,
    format: str | None = None,
    split: str | None = None,
    images: Path | str | None = None,
    labels: bool = True,
) -> list[Picture]:
    """A folder is a dataset, unless it holds a keypoints.json. Of a dataset, `split` is by default the held-out one."""
    path = Path(path)
    if format not in (None, *FORMATS):
        raise HandforgeError(f"there is no format `{format}`, only {', '.join(FORMATS)}")
    if not path.exists():
        raise HandforgeError(f"{path} does not exist")
    if path.is_dir() and not (path / MANIFEST_NAME).exists() and (path / "keypoints.json").exists():
        path /= "keypoints.json"
    if (format or ("handforge" if path.is_dir() else "coco")) == "handforge":
        return _dataset(path, split)
    if split is not None:
        raise HandforgeError(f"{path} is a COCO file, which has no splits")
    return read_coco(path, images, labels)


def _dataset(root: Path, split: str | None) -> list[Picture]:
    manifest = read_manifest(root)
    if manifest.holds_renders:
        raise HandforgeError(f"{root} holds raw renders: make pictures of them with `handforge translate`")
    filled = {shard.planned().split for shard in manifest.shards}
    catalogue = Catalogue(root, split or next((name for name in HELD_OUT_SPLITS if name in filled), None))
    return [picture for row in range(len(catalogue)) if (picture := _picture(catalogue, row)).hands]


def _picture(catalogue: Catalogue, row: int) -> Picture:
    record, hands = catalogue.read(row), []
    for number, hand in enumerate(record.labels["hands"]):
        visibility = np.array(hand["visibility"], np.uint8)
        if not (inside := visibility > Visibility.OUTSIDE).any():
            continue
        joints_px, joints_mm = (
            np.where(inside[:, None], hand[name], np.nan) for name in ("joints_2d_px", "joints_3d_mm")
        )
        known = {"visibility": visibility, "side": hand["side"], "skin_tone": hand["skin_tone"]}
        box_px = np.array(hand["bbox_px"])
        hands.append(
            Boxed(2 * int(record.key) + number, box_px, joints_2d_px=joints_px, joints_3d_mm=joints_mm, **known)
        )
    read = partial(lambda row: catalogue.read(row).image, row)
    return Picture(int(record.key), read, np.array(record.labels["intrinsics"]), record.labels["view"], hands)

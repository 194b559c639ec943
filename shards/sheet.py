"""A contact sheet of a dataset: each sample's picture, skeleton, mask and depth."""

from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from ..hand.camera import crop_transform
from ..hand.errors import HandforgeError
from ..media.composite import composite
from ..media.draw import coloured_depth, coloured_mask, draw_caption, draw_skeleton, grid
from .reader import read_samples
from .sample import Sample

MOST_SAMPLES = 400
_TILE_PX = 256


def contact_sheet(root: Path | str, count: int = 16, split: str | None = None) -> np.ndarray:
    """(H, W, 3) of the first `count` samples."""
    if not 1 <= count <= MOST_SAMPLES:
        raise HandforgeError(f"a sheet shows from 1 to {MOST_SAMPLES} samples, not {count}")
    strips = [_strip(sample) for sample in islice(read_samples(root, split), count)]
    if not strips:
        raise HandforgeError(f"{root} has no samples" + (f" in `{split}`" if split else " yet"))
    return grid(strips, max(1, round(len(strips) ** 0.5 / 2)), gap_px=8)


def _strip(sample: Sample) -> np.ndarray:
    height, width = sample.mask.shape
    zoom = _TILE_PX / (width * height) ** 0.5
    size = (round(width * zoom), round(height * zoom))
    image = sample.image if sample.image.ndim == 3 else cv2.cvtColor(sample.image, cv2.COLOR_GRAY2RGB)
    if sample.is_render:
        image = composite(image, np.full((height, width, 3), 255, np.uint8))
    picture, mask, depth = (
        cv2.resize(tile, size, interpolation=cv2.INTER_AREA)
        for tile in (image, coloured_mask(sample.mask), coloured_depth(sample.depth_mm))
    )
    skeleton = cv2.convertScaleAbs(picture, alpha=0.75)
    tile_from_image = crop_transform(((width - 1) / 2, (height - 1) / 2), zoom, size)
    for hand in sample.labels["hands"]:
        joints_px = np.array(hand["joints_2d_px"]) * zoom + tile_from_image[:2, 2]
        draw_skeleton(skeleton, joints_px, np.array(hand["visibility"]))
    draw_caption(mask, " ".join([sample.key, *(hand["side"] for hand in sample.labels["hands"])]))
    return grid([picture, skeleton, mask, depth], 4)

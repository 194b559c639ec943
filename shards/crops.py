"""Turn a sample into one augmented crop of a hand, with its labels."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..hand.crops import MARGIN, Crop, circle_in, direction, hand_direction, normalised
from ..hand.parts import PALM, PART_COUNT, Visibility, mask_value
from ..media.augment import obstruct, recoloured
from ..media.warp import cut, cut_labels
from .catalogue import Record

# For each hand of a picture, from a mask's values to 0 for all else, 1 its arm, 2 its palm and 3 to 7 its fingers.
_OWN_PARTS = np.zeros((2, 256), np.uint8)
for _number, _table in enumerate(_OWN_PARTS):
    _table[mask_value(_number) + np.arange(PART_COUNT)] = 1 + np.arange(PART_COUNT)
_IS_HAND = (_OWN_PARTS > PALM).any(0).astype(np.uint8)
_EMPTY_TRIES = 6


@dataclass(frozen=True)
class HandCrops:
    """A transform for ShardDataset. docs/loader.md lists what it gives.

    Most crops are as a tracker makes them: nearly upright, and mirrored if need be to show a right hand. The rest
    teach a network to tell when they are not.
    """

    size_px: int = 128
    jitter: bool = True  # of the turn, scale and place
    colour: bool = True
    obstruct: bool = True
    any_turn_share: float = 0.0
    left_share: float = 0.0
    empty_share: float = 0.0  # beside pictures that have no hand
    masks: bool = False

    def __call__(self, record: Record, rng: np.random.Generator) -> dict[str, Any]:
        hands, intrinsics = record.labels["hands"], np.array(record.labels["intrinsics"])
        which, empty, left = rng.random(3).tolist()
        crop = self._empty_crop(record, intrinsics, rng) if not hands or empty < self.empty_share else None
        number, present, is_right = int(which * len(hands)), crop is None, left >= self.left_share
        joints_2d_px, joints_3d, visibility = np.zeros((21, 2)), np.zeros((21, 3)), np.zeros(21, np.uint8)
        if crop is None:
            hand = hands[number]
            joints_2d_px, visibility = np.array(hand["joints_2d_px"]), np.array(hand["visibility"], np.uint8)
            crop = self._hand_crop(intrinsics, joints_2d_px, (hand["side"] == "right") != is_right, rng)
            joints_2d_px = crop.from_image(joints_2d_px)
            joints_3d = normalised(np.array(hand["joints_3d_mm"]) @ crop.crop_from_camera.T)
            present = bool((visibility > Visibility.OUTSIDE).any())
        image = cut(record.image, crop)
        mask = cv2.LUT(cut_labels(record.mask, crop, 2), _OWN_PARTS[number] * present) if self.masks else None
        if self.colour:
            image = recoloured(image, rng)
        if self.obstruct:
            obstruct(image, mask, rng)
        return {
            "image": image,
            "joints_2d_px": joints_2d_px.astype(np.float32),
            "joints_3d": joints_3d.astype(np.float32),
            "visibility": visibility,
            "is_right": is_right,
            "present": present,
        } | ({} if mask is None else {"mask": mask})

    def _hand_crop(
        self, intrinsics: np.ndarray, joints_px: np.ndarray, mirrored: bool, rng: np.random.Generator
    ) -> Crop:
        noise = rng.standard_normal(4) * self.jitter
        if rng.random() < self.any_turn_share:
            # All that is known of a hand at first is a rough box.
            noise *= 1.8
            noise[0] = rng.uniform(-math.pi, math.pi) / 0.25
        up, margin = hand_direction(joints_px, 0.25 * noise[0]), MARGIN * math.exp(0.1 * noise[1])
        return Crop.around(intrinsics, joints_px, up, self.size_px, mirrored, margin, 0.04 * noise[2:])

    def _empty_crop(self, record: Record, intrinsics: np.ndarray, rng: np.random.Generator) -> Crop | None:
        """A crop that shows next to nothing of any hand, if one can be found."""
        size = np.array(record.mask.shape[::-1])
        for _ in range(_EMPTY_TRIES):
            side = size.min() * rng.uniform(0.25, 0.6 if record.labels["hands"] else 0.9)
            box = (*(rng.random(2) * (size - side)), side, side)
            up = direction(rng.uniform(0, 2 * math.pi))
            crop = Crop.around(intrinsics, circle_in(box), up, self.size_px, margin=1)
            if _IS_HAND[cut_labels(record.mask, crop, 8)].mean() < 0.015:
                return crop
        return None

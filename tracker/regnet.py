"""Run RegNet on crops of a picture, and bring its answers back into that picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..hand.crops import MARGIN, Crop, hand_direction
from ..hand.skeleton import Side
from ..media.network import Network
from ..media.warp import cut

SHIPPED = Path(__file__).parent / "assets" / "regnet.onnx"


@dataclass(frozen=True)
class Estimate:
    """What the network makes of one crop."""

    crop: Crop
    joints_2d_px: np.ndarray  # (21, 2) in the picture
    joints_3d: np.ndarray  # (21, 3) in the camera's frame, from the middle knuckle, in lengths of the palm
    spread: np.ndarray  # (21,) each joint's expected error, in sides of the hand's box
    right_logit: float  # for the hand as the picture shows it
    presence_logit: float
    mask_logits: np.ndarray | None  # over the crop

    @property
    def assumed_side(self) -> Side:
        """The side that this crop suits: the network knows right hands best."""
        return "left" if self.crop.mirrored else "right"

    @property
    def presence(self) -> float:
        return sigmoid(self.presence_logit)

    def mask(self, size_px: tuple[int, int]) -> np.ndarray:
        """(H, W) the chance that each pixel of the picture is of this hand or its arm."""
        assert self.mask_logits is not None
        logits = cv2.resize(self.mask_logits, (self.crop.size_px,) * 2, interpolation=cv2.INTER_CUBIC)
        return cv2.warpPerspective(1 / (1 + np.exp(-logits.clip(-30, 30))), self.crop.image_from_crop, size_px)


def sigmoid(logit: float) -> float:
    return float(0.5 + 0.5 * np.tanh(logit / 2))


def joint_confidence(spread: np.ndarray) -> np.ndarray:
    """The chance of being within a tenth of the box, if errors fall off exponentially with this mean."""
    return 1 - np.exp(-0.1 / spread)


class RegNet:
    def __init__(self, model: Path | str | None = None, device: str = "cpu", threads: int = 1) -> None:
        self.network = Network.open(model or SHIPPED, "regnet", device, threads)
        self.size_px: int = self.network.about["size_px"]
        self.is_complete = self.network.about["preset"] == "fast"  # with side, presence and mask

    def crop(
        self, intrinsics: np.ndarray, joints_px: np.ndarray, side: Side, turned_rad: float = 0.0, zoom: float = 1.0
    ) -> Crop:
        """The crop that the network likes best for a hand with these joints."""
        up = hand_direction(joints_px, turned_rad)
        return Crop.around(intrinsics, joints_px, up, self.size_px, side == "left", MARGIN / zoom)

    def __call__(self, image: np.ndarray, crops: Sequence[Crop]) -> list[Estimate]:
        outputs = self.network(np.stack([cut(image, crop) for crop in crops]))
        return [_estimate(crop, {name: rows[n] for name, rows in outputs.items()}) for n, crop in enumerate(crops)]


def _estimate(crop: Crop, outputs: dict[str, np.ndarray]) -> Estimate:
    joints_px = outputs["joints_2d_px"].astype(float)
    box_px = max((joints_px.max(0) - joints_px.min(0)).max(), crop.size_px / 4)
    # Without a side of its own, a model leaves that to its spread, and takes every crop to hold a hand.
    return Estimate(
        crop,
        crop.to_image(joints_px),
        outputs["joints_3d"] @ crop.crop_from_camera,
        outputs["spread_px"].astype(float) / box_px,
        float(outputs.get("right_logit", 0)) * (-1 if crop.mirrored else 1),
        float(outputs.get("presence_logit", 10)),
        outputs.get("mask_logits"),
    )

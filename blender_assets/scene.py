"""What goes to a renderer and what comes back. Nothing here knows of Blender."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..hand.camera import Camera, Size
from .hand_mesh import Hand
from .skin import Skin


@dataclass(frozen=True)
class Light:
    """An HDRI. It is metered and white-balanced for the camera's direction, and then `gain` applies."""

    hdri: Path
    world_from_hdri: np.ndarray  # (3, 3)
    gain: np.ndarray  # (3,), linear RGB


@dataclass(frozen=True)
class Scene:
    camera: Camera
    light: Light
    hands: tuple[Hand, ...]
    skin: Skin


@dataclass(frozen=True)
class Frame:
    """A rendered scene. Mask and depth are sampled at the centre of each pixel."""

    rgba: np.ndarray  # (H, W, 4) uint8, sRGB with straight alpha
    mask: np.ndarray  # (H, W) uint8, as in hand.parts
    depth_mm: np.ndarray  # (H, W) uint16, planar z, 0 for none

    @classmethod
    def empty(cls, size_px: Size) -> "Frame":
        shape = size_px[::-1]
        return cls(np.zeros((*shape, 4), np.uint8), np.zeros(shape, np.uint8), np.zeros(shape, np.uint16))

"""HDRIs: where the bundled ones are, how one reduces to a few lamps, and how a scene is metered."""

import importlib.util
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from ..hand.errors import HandforgeError
from ..hand.geometry import unit
from ..media.colour import LUMINANCE
from ..media.panorama import read_panorama, texel_directions
from .scene import Scene

LAMP_COUNT = 24
_KEY_RADIUS_RAD = np.radians(5)


@dataclass(frozen=True)
class Lamps:
    """An HDRI as K distant lamps. The first is the key: its brightest spot, which casts a sharp shadow."""

    directions: np.ndarray  # (K, 3), towards the lamp
    irradiance: np.ndarray  # (K, 3), RGB on a surface that faces it
    spread: np.ndarray  # (K,), the standard deviation of its light's direction, in radians
    solid_angle: np.ndarray  # (K,), how much of the sphere it stands for


def bundled_hdris() -> list[Path]:
    """The eight CC0 panoramas inside the bpy wheel, found without importing it."""
    spec = importlib.util.find_spec("bpy")
    if spec is None or spec.origin is None:
        raise HandforgeError(
            "rendering needs Blender's bpy package, which exists for Python 3.11 and 3.13 only, and is not installed "
            f"in this Python {sys.version_info.major}.{sys.version_info.minor}"
        )
    return sorted(Path(spec.origin).parent.glob("*/datafiles/studiolights/world/*.exr"))


def scene_lamps(scene: Scene) -> tuple[Lamps, np.ndarray]:
    """The scene's lamps in the camera frame, as exposed, and the (3,) gain that exposes them."""
    lamps = hdri_lamps(scene.light.hdri)
    directions = lamps.directions @ camera_from_hdri(scene).T
    # Meter a white ball, as a camera would; the constant keeps a backlit hand's rim from burning out.
    phase = np.arccos(np.clip(-directions[:, 2], -1, 1))
    share = 0.1 + 0.6 * (np.sin(phase) + (np.pi - phase) * np.cos(phase)) / np.pi
    metered = share @ lamps.irradiance / np.pi
    brightness = metered @ LUMINANCE
    gain = scene.light.gain / brightness / (metered / brightness) ** 0.8
    return Lamps(directions, lamps.irradiance * gain, lamps.spread, lamps.solid_angle), gain


def camera_from_hdri(scene: Scene) -> np.ndarray:
    return scene.camera.camera_from_world[:3, :3] @ scene.light.world_from_hdri


@lru_cache(4096)
def hdri_lamps(path: Path) -> Lamps:
    size = (192, 96)
    directions, solid_angle = texel_directions(size)
    small = cv2.resize(read_panorama(path), size, interpolation=cv2.INTER_AREA)
    power = small.reshape(-1, 3) * solid_angle[:, None]
    energy = power @ LUMINANCE + 1e-9 * solid_angle
    peak = cv2.GaussianBlur(small @ LUMINANCE, (0, 0), 1.0).argmax()
    is_key = directions @ directions[peak] > np.cos(_KEY_RADIUS_RAD)
    # Dark directions get lamps too, because light that bounces off the hand arrives from them.
    weight = (energy / energy[~is_key].sum() + 0.3 * solid_angle / (4 * np.pi)) * ~is_key
    lamp_of = np.where(is_key, 0, 1 + _cluster(directions, weight, LAMP_COUNT - 1))
    members = (lamp_of == np.arange(LAMP_COUNT)[:, None]).astype(float)
    mean = members @ (directions * energy[:, None]) / (members @ energy + 1e-30)[:, None]
    focus = np.minimum(np.linalg.norm(mean, axis=1), 1)
    return Lamps(unit(mean), members @ power * focus[:, None], np.sqrt(1 - focus), members @ solid_angle)


def _cluster(directions: np.ndarray, weight: np.ndarray, count: int) -> np.ndarray:
    """Weighted k-means on the sphere, started from the points that are heaviest and farthest from those taken."""
    distance, centres = np.full(len(directions), 2.0), np.empty((count, 3))
    for centre in centres:
        centre[:] = directions[(weight * distance**2).argmax()]
        distance = np.minimum(distance, 1 - directions @ centre)
    for _ in range(12):
        nearest = (directions @ centres.T).argmax(1)
        centres = unit(np.stack([np.bincount(nearest, weight * axis, count) for axis in directions.T], 1))
    return nearest

"""Where the camera stands, what lens it has, and how its picture is cropped."""

import math
from typing import Literal

import numpy as np

from ..hand.camera import Camera, Size, bounding_box, crop_transform, intrinsics_matrix, project, rays_through
from ..hand.geometry import frame_from, rigid, rotation_about, transform, unit
from .arms import EYES_MM, Arm
from .config import Config

View = Literal["third_person", "egocentric"]

_SOURCE_SIZES = ((640, 480), (1280, 720), (1920, 1080), (720, 1280))
_THIRD_PERSON_DISTANCE_MM = (280, 1200)
_UP = np.array([0.0, 0, 1])
_TRIES = 30


def draw_viewpoint(rng: np.random.Generator, config: Config, view: View, arm: Arm, centre_mm: np.ndarray) -> np.ndarray:
    """(3,) a place from which the hand at `centre_mm` is not behind its own arm or its owner."""
    for _ in range(_TRIES):
        if view == "egocentric":
            # From the forehead down to the chest.
            offset_mm = EYES_MM + rng.normal(0, [40, 25, 30]) - _UP * 280 * rng.random() ** 3 - centre_mm
            distance_mm = float(np.linalg.norm(offset_mm))
            lowest, highest = config.camera.distance_mm or (max(distance_mm, 220),) * 2
        else:
            azimuth = rng.normal(0, 0.9) if rng.random() < 0.8 else rng.uniform(-np.pi, np.pi)
            elevation = min(max(rng.normal(0.25, 0.5), -0.9), 1.5)
            offset_mm = np.array([math.sin(azimuth), math.cos(azimuth), math.tan(elevation)])
            lowest, highest = config.camera.distance_mm or _THIRD_PERSON_DISTANCE_MM
        direction = unit(offset_mm)
        position_mm = centre_mm + direction * lowest * (highest / lowest) ** rng.random()
        # People mostly turn the palm or the back of the hand to a camera.
        broadside = abs(direction @ arm.world_from_hand[:3, 2])
        if rng.random() < 0.25 + broadside and _has_clear_sight(view, arm, centre_mm, position_mm):
            break
    return position_mm


def _has_clear_sight(view: View, arm: Arm, centre_mm: np.ndarray, position_mm: np.ndarray) -> bool:
    wrist, elbow, shoulder = arm.joints_mm
    balls = [((wrist + elbow) / 2, 55), (elbow, 85), ((elbow + shoulder) / 2, 90), (shoulder, 90)]
    if view == "third_person":
        balls += [(np.array([0, 0, height]), 220) for height in (1600, 1350, 1100)]
    centres, radii = np.array([ball[0] for ball in balls]) - centre_mm, np.array([ball[1] for ball in balls])
    sight = position_mm - centre_mm
    nearest = np.clip(centres @ sight / (sight @ sight), 0, 1)[:, None] * sight
    return bool((np.linalg.norm(centres - nearest, axis=1) > radii).all())


def draw_camera(rng: np.random.Generator, config: Config, position_mm: np.ndarray, joints_mm: np.ndarray) -> Camera:
    """A camera at `position_mm` that has the hand's (21, 3) world joints somewhere in its source image."""
    source_size, intrinsics = _draw_lens(rng, config)
    forward = unit(joints_mm.mean(0) - position_mm)
    roll_rad = rng.normal(0, 0.12) if rng.random() < 0.85 else rng.uniform(-np.pi, np.pi)
    aimed = rotation_about([0, 0, 1], roll_rad) @ _looking(forward).T
    off_centre = rng.uniform(-0.35, 0.35, 2)
    # A hand very near a wide lens must come towards the middle to stay in front of the camera.
    for shrink in (1, 0.5, 0):
        ray = rays_through(intrinsics, (0.5 + shrink * off_centre) * source_size)
        rotation = _looking(ray, down=(0, 1, 0)) @ aimed
        camera_from_world = rigid(rotation, -rotation @ position_mm)
        in_camera_mm = transform(camera_from_world, joints_mm)
        if in_camera_mm[:, 2].min() > 80:
            break
    size = config.size_px
    if config.full_frames:
        crop = crop_transform((np.array(source_size) - 1) / 2, size[0] / source_size[0], size)
    else:
        box = bounding_box(project(intrinsics, in_camera_mm))
        # Joints lie inside the flesh, which matters when a fist makes their box small.
        extent_px = np.maximum(box[2:], 105 * intrinsics[0, 0] / in_camera_mm[:, 2].mean())
        zoom = (size / extent_px).min() / rng.uniform(*config.camera.crop_scale)
        slack_px = np.abs(size / zoom - extent_px) / 2
        crop = crop_transform(box[:2] + box[2:] / 2 + slack_px * rng.uniform(-0.55, 0.55, 2), zoom, size)
    return Camera(size, crop @ intrinsics, camera_from_world, crop, source_size)


def _looking(forward: np.ndarray, down: tuple[int, int, int] = (0, 0, -1)) -> np.ndarray:
    """(3, 3) whose columns are a camera's axes: z along `forward`, y as near `down` as it can be."""
    x, z, y = frame_from(forward, down).T
    return np.array([-x, y, z]).T


def _draw_lens(rng: np.random.Generator, config: Config) -> tuple[Size, np.ndarray]:
    camera = config.camera
    size = camera.size or (config.size_px if config.full_frames else _SOURCE_SIZES[rng.integers(len(_SOURCE_SIZES))])
    if camera.intrinsics is not None:
        return size, intrinsics_matrix(*camera.intrinsics)
    focal_px = max(size) / 2 / math.tan(math.radians(rng.uniform(*camera.fov_deg)) / 2)
    cx, cy = (np.array(size) - 1) / 2 + rng.normal(0, 0.01, 2) * size
    return size, intrinsics_matrix(focal_px, focal_px, cx, cy)

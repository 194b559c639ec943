"""A scene as one triangle mesh with its material, which is all that either engine draws."""

from dataclasses import dataclass, fields
from functools import cache

import numpy as np

from ..hand.camera import Camera
from ..hand.parts import PART_COUNT, mask_value
from .hand_mesh import Hand, hand_asset, hand_mesh, wound
from .scene import Scene
from .skin import Skin
from .skinning import vertex_normals

IOR = 1.45
NEAR_MM = 10.0


@dataclass(frozen=True)
class Surface:
    """Closed meshes in the camera frame. A vertex is repeated wherever the mask value changes across it."""

    vertices_mm: np.ndarray  # (V, 3) float32
    normals: np.ndarray  # (V, 3) float32
    albedo: np.ndarray  # (V, 3) float32, linear
    roughness: np.ndarray  # (V,) float32
    mask_values: np.ndarray  # (V,) float32
    triangles: np.ndarray  # (T, 3) int32
    casters: np.ndarray  # (C, 3) int32, a few large triangles that stand in for soft shadows


def scene_surface(scene: Scene) -> Surface:
    return joined([_hand_surface(hand, number, scene.skin) for number, hand in enumerate(scene.hands)])


def picture_window(surface: Surface, camera: Camera) -> tuple[int, int, int, int]:
    """Left, top, width and height of the pixels that the surface can touch."""
    size = np.array(camera.size_px)
    scaled = camera.intrinsics @ surface.vertices_mm.T
    if scaled[2].min() < NEAR_MM:
        return (0, 0, *camera.size_px)
    pixels = scaled[:2] / scaled[2]
    low, high = np.clip([pixels.min(1) - 1, pixels.max(1) + 3], 0, size).astype(int).tolist()
    return low[0], low[1], high[0] - low[0], high[1] - low[1]


def joined(surfaces: list[Surface]) -> Surface:
    starts = np.cumsum([0, *(len(surface.vertices_mm) for surface in surfaces[:-1])])
    arrays = {}
    for name in (field.name for field in fields(Surface)):
        pieces = [getattr(surface, name) for surface in surfaces]
        if name in ("triangles", "casters"):
            arrays[name] = np.concatenate([p + start for p, start in zip(pieces, starts, strict=True)], dtype=np.int32)
        else:
            arrays[name] = np.concatenate(pieces, dtype=np.float32)
    return Surface(**arrays)


def _hand_surface(hand: Hand, number: int, skin: Skin) -> Surface:
    mesh = hand_mesh(hand)
    source, parts, triangles, casters = _split_by_part()
    return Surface(
        mesh.vertices_mm.take(source, 0),
        vertex_normals(mesh.vertices_mm, mesh.triangles).take(source, 0),
        np.broadcast_to(skin.albedo, (len(source), 3)),
        np.full(len(source), skin.roughness),
        parts + mask_value(number),
        wound(triangles, hand.side),
        wound(casters, hand.side),
    )


@cache
def _split_by_part() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    asset = hand_asset()
    pairs, triangles = np.unique(asset["triangles"] * PART_COUNT + asset["parts"][:, None], return_inverse=True)
    source = pairs // PART_COUNT
    return source, pairs % PART_COUNT, triangles.reshape(-1, 3), np.searchsorted(source, asset["casters"])

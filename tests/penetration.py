"""How deep one triangle mesh lies in another, measured on the posed hand mesh and by nothing that contact.py uses.

The hand is cut into its five fingers and its palm, each closed with a lid. The depth of a vertex that lies inside
another piece is its distance to that piece's skin. Two things are left out, both skin folding at a joint's own crease:
a finger against itself, and a finger's skin within CREASE_MM of its seam with the palm (measured on the open mean hand)
against the palm. That skin still counts against other fingers and objects.
"""

from functools import cache

import numba
import numpy as np

from handforge.blender_assets.hand_mesh import hand_asset
from handforge.hand.parts import ARM, PALM, PART_COUNT, THUMB

CREASE_MM = 15.0


def self_depth_mm(vertices_mm: np.ndarray) -> float:
    """The deepest that a finger of a posed hand mesh lies in another finger or in the palm."""
    deepest = 0.0
    for part, (_, skin, rim) in _pieces().items():
        closed = np.concatenate([vertices_mm[skin], _lids(vertices_mm, rim)])
        for finger in range(THUMB, PART_COUNT):
            if finger != part:
                tested = _beyond_crease(finger) if part == PALM else _pieces()[finger][0]
                deepest = max(deepest, _deepest(vertices_mm[tested], closed, len(skin)))
    return deepest


def object_depth_mm(hand_mm: np.ndarray, object_mm: np.ndarray, object_triangles: np.ndarray) -> float:
    """The deepest that the hand or arm lies in a closed object, or the object in them, as a card would."""
    hand, thing = hand_mm[hand_asset()["triangles"]], object_mm[object_triangles]
    object_points = np.concatenate([object_mm, thing.mean(1)])
    return max(_deepest(hand_mm, thing, len(thing)), _deepest(object_points, hand, len(hand)))


def finger_gaps_mm(hand_mm: np.ndarray, object_mm: np.ndarray, object_triangles: np.ndarray) -> np.ndarray:
    """(5,) distance between each finger's vertices and the object's surface."""
    thing = object_mm[object_triangles]
    return np.array([_nearest(hand_mm[_pieces()[part][0]], thing) for part in range(THUMB, PART_COUNT)])


@cache
def _pieces() -> dict[int, tuple[np.ndarray, np.ndarray, list[np.ndarray]]]:
    """Of the palm with the arm, and of each finger: its vertices, its triangles, and the edges around each opening."""
    asset = hand_asset()
    parts = np.where(asset["parts"] == ARM, PALM, asset["parts"])
    skins = {part: asset["triangles"][parts == part] for part in range(PALM, PART_COUNT)}
    edges = {part: set(map(tuple, skin[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist())) for part, skin in skins.items()}
    rims = {part: np.array(sorted(e for e in own if e[::-1] not in own)) for part, own in edges.items()}
    openings = {part: [rim] for part, rim in rims.items()}
    openings[PALM] = [rims[finger][:, ::-1] for finger in range(THUMB, PART_COUNT)]
    return {part: (np.unique(skin), skin, openings[part]) for part, skin in skins.items()}


@cache
def _beyond_crease(finger: int) -> np.ndarray:
    points_mm, (own, _, (rim,)) = hand_asset()["points_mm"][2:], _pieces()[finger]
    return own[np.linalg.norm(points_mm[own, None] - points_mm[rim[:, 0]], axis=-1).min(1) > CREASE_MM]


def _lids(vertices_mm: np.ndarray, rims: list[np.ndarray]) -> np.ndarray:
    edges = [vertices_mm[rim[:, ::-1]] for rim in rims]
    return np.concatenate([np.concatenate([e, np.tile(e.mean((0, 1)), (len(e), 1, 1))], 1) for e in edges])


def _deepest(points: np.ndarray, closed: np.ndarray, skin_count: int) -> float:
    """`closed` is (T, 3, 3), and the first `skin_count` of its triangles are real surface."""
    corners = closed.reshape(-1, 3)
    points = points[((points > corners.min(0)) & (points < corners.max(0))).all(1)]
    inside = points[_windings(points, closed) > 0]
    return float(_distances(inside, closed[:skin_count]).max(initial=0))


def _nearest(points: np.ndarray, triangles: np.ndarray) -> float:
    return float(_distances(points, triangles).min())


@numba.njit(cache=True)
def _windings(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """How often the surface winds around each point: signed crossings of a ray along +z."""
    windings = np.zeros(len(points), np.int64)
    order = np.argsort(points[:, 1])
    heights = points[order, 1]
    for t in triangles:
        first = np.searchsorted(heights, min(t[0, 1], t[1, 1], t[2, 1]))
        for n in order[first : np.searchsorted(heights, max(t[0, 1], t[1, 1], t[2, 1]))]:
            x, y, z = points[n, 0] + 1.3e-7, points[n, 1] + 0.7e-7, points[n, 2]
            a = (t[1, 0] - x) * (t[2, 1] - y) - (t[1, 1] - y) * (t[2, 0] - x)
            b = (t[2, 0] - x) * (t[0, 1] - y) - (t[2, 1] - y) * (t[0, 0] - x)
            c = (t[0, 0] - x) * (t[1, 1] - y) - (t[0, 1] - y) * (t[1, 0] - x)
            if (min(a, b, c) > 0 or max(a, b, c) < 0) and (a * t[0, 2] + b * t[1, 2] + c * t[2, 2]) / (a + b + c) > z:
                windings[n] += 1 if a > 0 else -1
    return windings


@numba.njit(cache=True)
def _distances(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Exact distance from each point to the nearest of the triangles."""
    best = np.full(len(points), np.inf)
    middles = (triangles[:, 0] + triangles[:, 1] + triangles[:, 2]) / 3
    spans = np.array([np.sqrt(((triangles[k] - middles[k]) ** 2).sum(1).max()) for k in range(len(triangles))])
    away = np.empty(len(triangles))
    for n, p in enumerate(points):
        for k in range(len(triangles)):
            away[k] = np.sqrt((p[0] - middles[k, 0]) ** 2 + (p[1] - middles[k, 1]) ** 2 + (p[2] - middles[k, 2]) ** 2)
        best[n] = away.min()
        for k in range(len(triangles)):
            if away[k] - spans[k] < best[n]:
                best[n] = min(best[n], _to_triangle(p, triangles[k]))
    return best


@numba.njit(cache=True)
def _to_triangle(p: np.ndarray, t: np.ndarray) -> float:
    normal, nearest, above = np.cross(t[1] - t[0], t[2] - t[0]), np.inf, True
    for corner in range(3):
        edge, offset = t[(corner + 1) % 3] - t[corner], p - t[corner]
        along = min(max((edge * offset).sum() / ((edge * edge).sum() + 1e-30), 0.0), 1.0)
        nearest = min(nearest, np.sqrt(((offset - along * edge) ** 2).sum()))
        above = above and (np.cross(edge, offset) * normal).sum() > 0
    return abs(((p - t[0]) * normal).sum()) / np.sqrt((normal * normal).sum()) if above else nearest

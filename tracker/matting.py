"""Separate a hand from what is behind it: by colour on a green screen or a plain wall, elsewhere by RegNet's mask."""

import cv2
import numpy as np

from ..hand.skeleton import PARENTS

GREEN_SCREEN, PLAIN_WALL, NETWORK = "green screen", "plain wall", "network"
_LEAST_GREENNESS = 20
# In CIELAB's a* and b*: how much a wall's colour may vary, and how far from it the skin must be.
_WALL_DEVIATION, _SKIN_FROM_WALL = 4.0, 7.0


def matte(image: np.ndarray, valid: np.ndarray, chance: np.ndarray, joints_px: np.ndarray) -> tuple[np.ndarray, str]:
    """(S, S) bool, and the method. `valid` is where the crop shows the photo, and `chance` is the network's mask."""
    skeleton = np.zeros(valid.shape, np.uint8)
    cv2.polylines(skeleton, list(np.stack([joints_px[1:], joints_px[PARENTS[1:]]], 1).astype(np.int32)), False, (1,), 3)
    core = valid & (chance > 0.7) & (skeleton > 0)
    distance_px = cv2.distanceTransform((chance < 0.3).view(np.uint8), cv2.DIST_L2, 3)
    around = valid & (distance_px > 0.02 * len(image)) & (distance_px < 0.12 * len(image))
    if not core.any() or not around.any():
        return np.zeros_like(valid), NETWORK
    red, green, blue = cv2.split(image.astype(np.int16))
    greenness, chroma = (
        green - np.maximum(red, blue),
        cv2.cvtColor(image, cv2.COLOR_RGB2LAB)[..., 1:].astype(np.float32),
    )
    wall, skin = np.median(chroma[around], axis=0), np.median(chroma[core], axis=0)
    if np.mean(greenness[around] > _LEAST_GREENNESS) > 0.8:
        mask, method = greenness < 0.25 * np.median(greenness[around]), GREEN_SCREEN
    elif _is_plain(chroma[around] - wall, skin - wall):
        # A shadow is darker than the wall, but of nearly its colour.
        towards_skin = (chroma - wall) @ (skin - wall) / ((skin - wall) ** 2).sum()
        mask, method = _grown(image, valid, (towards_skin > 0.5) & (chance > 0.1), core, distance_px), PLAIN_WALL
    else:
        mask, method = _grown(image, valid, chance > 0.5, core, distance_px), NETWORK
    return _tidied(mask & valid, core), method


def despilled(image: np.ndarray) -> np.ndarray:
    """Without the green that a screen throws on the skin, which by itself is never greener than it is red."""
    red, green, blue = cv2.split(image)
    return cv2.merge([red, cv2.min(green, cv2.addWeighted(red, 0.6, blue, 0.4, 0)), blue])


def _is_plain(deviations: np.ndarray, to_skin: np.ndarray) -> bool:
    varies = np.percentile(np.linalg.norm(deviations, axis=1), 75)
    return bool(varies < _WALL_DEVIATION and np.linalg.norm(to_skin) > max(_SKIN_FROM_WALL, 3 * varies))


def _grown(
    image: np.ndarray, valid: np.ndarray, guess: np.ndarray, core: np.ndarray, distance_px: np.ndarray
) -> np.ndarray:
    """GrabCut moves a rough outline to the edges in the picture."""
    labels = np.where(guess, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    labels[(distance_px > 0.03 * len(image)) | ~valid], labels[core & guess] = cv2.GC_BGD, cv2.GC_FGD
    left, top, width, height = cv2.boundingRect((distance_px < 0.06 * len(image)).view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    if 50 < np.count_nonzero(labels[box] & 1) < width * height - 50:
        cv2.setRNGSeed(0)
        models = np.zeros((1, 65)), np.zeros((1, 65))
        labels[box] = cv2.grabCut(
            image[box].copy(), labels[box].copy(), (0, 0, 0, 0), *models, 1, cv2.GC_INIT_WITH_MASK
        )[0]
    return (labels & 1).view(bool)


def _tidied(mask: np.ndarray, core: np.ndarray) -> np.ndarray:
    """The parts that the skeleton runs through, with a smooth outline and no pinholes."""
    _, parts = cv2.connectedComponents(cv2.medianBlur(mask.view(np.uint8), 5))
    kept = np.isin(parts, parts[core]) & (parts > 0)
    _, gaps, sizes, _ = cv2.connectedComponentsWithStats((~kept).view(np.uint8), connectivity=4)
    return kept | (sizes[gaps, cv2.CC_STAT_AREA] < 0.0004 * mask.size)

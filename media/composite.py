"""Lay a render over a background."""

import cv2
import numpy as np

from .colour import LINEAR_FROM_SRGB, to_srgb


def composite(rgba: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(H, W, 4) with straight alpha over (H, W, 3). The outline is mixed in linear light, as a lens mixes it."""
    alpha = cv2.extractChannel(rgba, 3)
    picture = cv2.copyTo(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), alpha, background.copy())
    edge = np.flatnonzero((alpha > 0) & (alpha < 255))
    pixels, share = picture.reshape(-1, 3), alpha.ravel()[edge, None] / np.float32(255)
    front, back = (LINEAR_FROM_SRGB[image.reshape(-1, 3).take(edge, 0)] for image in (picture, background))
    pixels[edge] = to_srgb(back + share * (front - back))
    return picture

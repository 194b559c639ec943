"""The pictures inside a sample, to bytes and back."""

import zlib

import imageio.v3 as iio
import numpy as np


def encode_jpeg(image: np.ndarray, quality: int = 92) -> bytes:
    return iio.imwrite("<bytes>", image, plugin="pillow", extension=".jpg", quality=quality)


def encode_png(image: np.ndarray) -> bytes:
    """8-bit with any channels, or 16-bit grey. Masks and depth are mostly runs, for which RLE is fast and small."""
    return iio.imwrite("<bytes>", image, plugin="pillow", extension=".png", compress_type=zlib.Z_RLE)


def decode(data: bytes) -> np.ndarray:
    """Raises OSError for anything that is not a whole JPEG or PNG."""
    if not data.startswith((b"\xff\xd8", b"\x89PNG")):
        raise OSError("not a JPEG or PNG")
    return iio.imread(data, plugin="pillow")

"""The pictures inside a sample, to bytes and back."""

import importlib.util
import sys
import zlib

import cv2
import imageio.v3 as iio
import numpy as np

# imageio tries to import these for every picture, and searching for them in vain takes as long as decoding one.
for _plugin in ("pillow_heif", "pillow_jxl"):
    if importlib.util.find_spec(_plugin) is None:
        sys.modules[_plugin] = None  # type: ignore[assignment]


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


def decode_checked(data: bytes) -> np.ndarray:
    """`decode` in half the time, for bytes whose checksum was right: it would not notice a JPEG that is cut off."""
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise OSError("not a JPEG or PNG")
    if image.ndim == 2:
        return image
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB if image.shape[2] == 3 else cv2.COLOR_BGRA2RGBA, image)

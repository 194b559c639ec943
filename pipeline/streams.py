"""A random stream for each factor of a sample, so that changing one factor leaves the others as they were."""

import zlib

import numpy as np


def stream(seed: int, factor: str, index: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(factor.encode()), index, seed])

import numpy as np
import pytest

from handforge.media.augment import camouflaged, with_other_spectrum


@pytest.mark.parametrize("size", [32, 33])
def test_another_spectrum_changes_amplitudes_and_keeps_phases(size):
    rng = np.random.default_rng(size)
    image = rng.integers(100, 156, (size, size, 3), dtype=np.uint8)
    before, after = (np.fft.fft2(own[..., 0]) for own in (image, with_other_spectrum(image, rng)))
    ratios = (after / before)[np.abs(before) > np.median(np.abs(before))]
    assert np.abs(ratios.imag).max() < 0.1
    assert ratios.real.std() > 0.2


def test_camouflage_gives_the_background_the_skins_colour_and_leaves_the_hand():
    image, hand = np.full((32, 32, 3), (20, 60, 220), np.uint8), np.zeros((32, 32), np.uint8)
    image[8:24, 8:24], hand[8:24, 8:24] = (190, 130, 100), 1
    changed = camouflaged(image, hand, hand, np.random.default_rng(0))
    assert (changed[10:22, 10:22] == image[10:22, 10:22]).all()
    assert changed[0, 0] / changed[0, 0].sum() == pytest.approx(image[16, 16] / 420, abs=0.03)

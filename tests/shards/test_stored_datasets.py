"""A dataset written in each released format must open, whole, for ever. Never make these files again."""

from pathlib import Path

import numpy as np
from ray_casting import cast

from handforge.blender_assets.hand_mesh import mesh_from_label
from handforge.shards.reader import read_samples
from handforge.shards.verify import verify

FORMAT_1 = Path(__file__).with_name("format_1")


def test_format_1_verifies():
    report = verify(FORMAT_1)
    assert (report.samples, report.faults) == (4, [])


def test_the_labels_of_format_1_still_rebuild_the_hand_that_was_rendered():
    for sample in read_samples(FORMAT_1):
        mesh, (rows, columns) = mesh_from_label(sample.labels["hands"][0]), np.nonzero(sample.mask > 10)
        depth_mm, _ = cast(mesh.vertices_mm, mesh.triangles, sample.labels["intrinsics"], np.c_[columns, rows])
        assert np.mean(np.abs(depth_mm - sample.depth_mm[rows, columns]) <= 0.6) > 0.99

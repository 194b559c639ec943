"""BlenderProc's side of speed.py. It runs in the peer's own environment, and prints its sustained images a second.

The setting is its fastest usable one: 8 samples, denoised. It renders our meshes and cameras, with depth and a
segmentation, and writes its own HDF5 files. To spare it, all frames go through one `render` call under one HDRI, and
start-up is not counted.
"""

import os
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import bpy
import numpy as np


def import_blenderproc(scratch: str):
    """BlenderProc expects to be launched inside a Blender of its own, where it installs its requirements."""
    os.environ["INSIDE_OF_THE_INTERNAL_BLENDER_PYTHON_ENVIRONMENT"] = "1"
    sys.path.append(str(Path(find_spec("blenderproc").origin).parent.parent))
    sys.modules["blenderproc.python.utility.SetupUtility"] = mock.MagicMock()
    import blenderproc
    from blenderproc.python.utility import Initializer
    from blenderproc.python.utility.Utility import Utility

    Utility.temp_dir = scratch
    # The module build of Blender has no translations, so `init` is told that the language is already English.
    in_english = mock.MagicMock(wraps=bpy)
    in_english.data, in_english.ops = bpy.data, bpy.ops
    in_english.context = mock.MagicMock(wraps=bpy.context, scene=bpy.context.scene, view_layer=bpy.context.view_layer)
    in_english.context.preferences = mock.Mock(view=mock.Mock(language="en_US"))
    blenderproc.clean_up(clean_up_camera=True)
    with mock.patch.object(Initializer, "bpy", in_english):
        blenderproc.init(clean_up_scene=False)
    return blenderproc


def main(scenes_file: str, threads: str, scratch: str) -> None:
    bproc, scenes = import_blenderproc(scratch), np.load(scenes_file)
    vertices_m = scenes["vertices_mm"] / 1000
    mesh = bpy.data.meshes.new("hand")
    mesh.from_pydata(vertices_m[0].tolist(), [], scenes["triangles"].tolist())
    mesh.shade_smooth()
    hand = bproc.object.create_from_blender_mesh(mesh)
    hand.set_cp("category_id", 1)
    hand.new_material("skin").set_principled_shader_value("Base Color", [0.5, 0.33, 0.25, 1])
    hand.blender_obj.shape_key_add()
    for frame, vertices in enumerate(vertices_m):
        key = hand.blender_obj.shape_key_add()
        key.data.foreach_set("co", vertices.ravel())
        for at, value in ((frame - 1, 0), (frame, 1), (frame + 1, 0)):
            key.value = value
            key.keyframe_insert("value", frame=at)
        bproc.camera.add_camera_pose(np.diag([1.0, -1, -1, 1]))
    bproc.camera.set_intrinsics_from_K_matrix(scenes["intrinsics"], *scenes["size"].tolist(), clip_start=0.01)
    bproc.world.set_world_background_hdr_img(str(scenes["hdri"]))
    bproc.renderer.set_max_amount_of_samples(8)
    bproc.renderer.set_denoiser("INTEL")
    bproc.renderer.set_cpu_threads(int(threads))
    bproc.renderer.enable_depth_output(activate_antialiasing=False)
    bproc.renderer.enable_segmentation_output(map_by="category_id")

    def seconds_for(frames: int) -> float:
        bpy.context.scene.frame_end, started = frames, time.perf_counter()
        bproc.writer.write_hdf5(scratch, bproc.renderer.render())
        return time.perf_counter() - started

    seconds_for(1)
    overhead_s = seconds_for(1)
    print("RATE", (len(vertices_m) - 1) / (seconds_for(len(vertices_m)) - overhead_s), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], sys.argv[2], folder)
    os._exit(0)

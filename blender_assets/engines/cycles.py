"""The reference engine: the same surface and HDRI, path-traced by Cycles."""

from functools import cache
from pathlib import Path
from typing import Any

import bpy
import cv2
import numpy as np
import OpenEXR
from mathutils import Matrix

from ...hand.camera import Camera
from ...hand.geometry import rigid
from ...hand.parts import MASK_VALUES
from ...media.colour import to_srgb
from ...media.panorama import read_panorama
from ..lights import camera_from_hdri, scene_lamps
from ..scene import Frame, Scene
from ..surface import IOR, NEAR_MM, Surface, picture_window, scene_surface

# The HDRI is shrunk to the size of Cycles' importance map, texel for texel. A map that is coarser than the picture
# misses small lamps, which then show as sparks; a finer one is slow to build, and it is built for nearly every frame.
_HDRI_SIZE = (256, 128)


class Cycles:
    """Blender's world is the HDRI's own frame, in metres, so the world changes only when the HDRI does."""

    def __init__(self, samples: int, denoise: bool, scratch: Path) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self._scene = bpy.context.scene
        self._exr = scratch
        _configure(self._scene, samples, denoise)
        self._camera = self._scene.camera = self._add("camera", bpy.data.cameras.new("camera"))
        self._object = self._add("surface", bpy.data.meshes.new("surface"))
        # The mask is Cycles' material index pass, so there is a material for each value.
        for value in MASK_VALUES:
            self._object.data.materials.append(_material(value))
        self._scene.world = bpy.data.worlds.new("hdri")
        self._scene.world.cycles.sampling_method = "MANUAL"
        self._scene.world.cycles.sample_map_resolution = _HDRI_SIZE[0]
        tree = self._scene.world.node_tree
        self._environment = tree.nodes.new("ShaderNodeTexEnvironment")
        self._environment.interpolation = "Closest"
        tree.links.new(self._environment.outputs["Color"], tree.nodes["Background"].inputs["Color"])

    def render(self, scene: Scene) -> Frame:
        surface = scene_surface(scene)
        frame = Frame.empty(scene.camera.size_px)
        _, _, width, height = picture_window(surface, scene.camera)
        if not width or not height:
            return frame
        self._stage(scene, surface)
        bpy.ops.render.render()
        bpy.data.images["Render Result"].save_render(str(self._exr))
        with OpenEXR.File(str(self._exr), separate_channels=True) as file:
            passes = {name: channel.pixels for part in file.parts for name, channel in part.channels.items()}
        colour = np.stack([passes[f"ViewLayer.Combined.{channel}"] for channel in "RGBA"], -1)
        alpha = np.clip(colour[..., 3:], 0, 1)
        # Denoised colour over noisy alpha would speckle the outline, so edge pixels take their neighbours' colour.
        straight = np.where(alpha < 0.99, cv2.GaussianBlur(colour, (3, 3), 0), colour)
        frame.rgba[..., :3] = to_srgb(straight[..., :3] / np.maximum(straight[..., 3:], 1e-6) * scene_lamps(scene)[1])
        frame.rgba[..., 3:] = np.rint(alpha * 255)
        # Cycles takes these two passes from its first sample, which goes through the pixel's centre.
        frame.mask[:] = np.rint(passes["ViewLayer.Material Index.X"])
        frame.depth_mm[:] = np.rint(np.where(frame.mask, passes["ViewLayer.Depth.Z"] * 1000, 0))
        return frame

    def _stage(self, scene: Scene, surface: Surface) -> None:
        world_from_camera = rigid(camera_from_hdri(scene).T, 0)
        self._object.matrix_world = Matrix(world_from_camera.tolist())
        self._camera.matrix_world = Matrix((world_from_camera @ np.diag([1, -1, -1, 1])).tolist())
        _set_lens(self._scene, scene.camera)
        _set_mesh(self._object.data, surface)
        image = _hdri_image(scene.light.hdri)
        if image != self._environment.image:
            self._environment.image = image

    def _add(self, name: str, data: Any) -> Any:
        thing = bpy.data.objects.new(name, data)
        self._scene.collection.objects.link(thing)
        return thing


@cache
def _hdri_image(path: Path) -> Any:
    radiance = cv2.resize(read_panorama(path), _HDRI_SIZE, interpolation=cv2.INTER_AREA)
    image = bpy.data.images.new(path.name, *_HDRI_SIZE, float_buffer=True)
    image.pixels.foreach_set(cv2.cvtColor(radiance[::-1], cv2.COLOR_RGB2RGBA).ravel())
    image.pack()
    return image


def _configure(scene: Any, samples: int, denoise: bool) -> None:
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    render.film_transparent = render.use_persistent_data = True
    render.use_compositing = render.use_sequencer = False
    render.threads_mode, render.threads = "FIXED", 1
    render.image_settings.media_type = "MULTI_LAYER_IMAGE"
    render.image_settings.exr_codec, render.image_settings.color_depth = "NONE", "32"
    # Blender cannot write a multi-part file whose pixels are not square.
    render.image_settings.use_exr_interleave = True
    scene.view_settings.view_transform = "Standard"
    cycles.samples, cycles.use_adaptive_sampling = samples, False
    cycles.use_denoising, cycles.denoising_prefilter, cycles.denoising_quality = denoise, "FAST", "FAST"
    cycles.max_bounces, cycles.diffuse_bounces, cycles.glossy_bounces = 3, 3, 1
    cycles.caustics_reflective = cycles.caustics_refractive = cycles.use_light_tree = False
    cycles.sample_clamp_indirect = 0
    cycles.filter_width = 1.3
    layer = scene.view_layers[0]
    layer.use_pass_z = layer.use_pass_material_index = True
    layer.pass_alpha_threshold = 0


def _material(mask_value: int) -> Any:
    material = bpy.data.materials.new(f"part {mask_value}")
    material.pass_index = mask_value
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shader = nodes["Principled BSDF"]
    shader.inputs["IOR"].default_value = IOR
    for name, output, socket in (("albedo", "Vector", "Base Color"), ("roughness", "Fac", "Roughness")):
        attribute = nodes.new("ShaderNodeAttribute")
        attribute.attribute_name = name
        links.new(attribute.outputs[output], shader.inputs[socket])
    return material


def _set_lens(scene: Any, camera: Camera) -> None:
    (width, height), lens = camera.size_px, scene.camera.data
    (fx, _, cx), (_, fy, cy), _ = camera.intrinsics
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.render.pixel_aspect_x, scene.render.pixel_aspect_y = max(fy / fx, 1), max(fx / fy, 1)
    lens.sensor_fit, lens.sensor_width, lens.lens = "HORIZONTAL", 36, 36 * fx / width
    lens.shift_x, lens.shift_y = ((width - 1) / 2 - cx) / width, (cy - (height - 1) / 2) * fx / fy / width
    lens.clip_start, lens.clip_end = NEAR_MM / 1000, 100


def _set_mesh(mesh: Any, surface: Surface) -> None:
    mesh.clear_geometry()
    mesh.vertices.add(len(surface.vertices_mm))
    mesh.loops.add(surface.triangles.size)
    mesh.polygons.add(len(surface.triangles))
    mesh.vertices.foreach_set("co", surface.vertices_mm.ravel() / 1000)
    mesh.loops.foreach_set("vertex_index", surface.triangles.ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(0, surface.triangles.size, 3, dtype=np.int32))
    mesh.update(calc_edges=True)
    for name, values in (("custom_normal", surface.normals), ("albedo", surface.albedo)):
        mesh.attributes.new(name, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", values.ravel())
    mesh.attributes.new("roughness", "FLOAT", "POINT").data.foreach_set("value", surface.roughness)
    slots = np.searchsorted(MASK_VALUES, surface.mask_values[surface.triangles[:, 0]]).astype(np.int32)
    mesh.attributes.new("material_index", "INT", "FACE").data.foreach_set("value", slots)

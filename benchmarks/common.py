"""What the benchmarks share: the real inputs, scenes, and the machine's description."""

import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from handforge.blender_assets.scene import Scene
from handforge.pipeline.config import load_config
from handforge.pipeline.inputs import load_inputs
from handforge.pipeline.scenes import sample_shots


def real_inputs() -> dict[str, Path]:
    """Recorded motion and photos from $HANDFORGE_DATA; without it, nothing, which means the built-in ones."""
    if data := os.environ.get("HANDFORGE_DATA"):
        return {"motion": Path(data, "motion/open_poses.npz"), "backgrounds": Path(data, "backgrounds")}
    return {}


def scenes(count: int, **options: Any) -> list[Scene]:
    config = load_config(samples=count, **options)
    inputs = load_inputs(config).splits["train"]
    return [shot.scene for shot in sample_shots(config, inputs, range(count))]


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next(line.partition(": ")[2] for line in lines if line.startswith("model name"))
    cores = len(os.sched_getaffinity(0))
    return f"{processor}, {cores} cores, Python {platform.python_version()}, bpy {version('bpy')}"

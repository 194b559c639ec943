"""`generate`: begin, resume or extend a dataset."""

import logging
import platform
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from tqdm import tqdm

from ..blender_assets.engines.blender import GL_PACKAGES, Engine, EngineSettings, working_engine
from ..hand.errors import HandforgeError, differences
from ..shards.manifest import Manifest
from ..shards.writer import DatasetWriter
from .config import Config
from .distribute import staged_shards
from .inputs import Inputs, load_inputs
from .local_ray import usable_cores

log = logging.getLogger(__name__)

# A few seconds of work each, so that even a small job keeps every worker busy.
_SHARD_SIZES = {"raster": 250, "cycles": 25}
_LIBRARIES = (
    "handforge",
    "bpy",
    "numpy",
    "numba",
    "opencv-python-headless",
    "pillow",
    "imageio",
    "pyarrow",
    "ray",
    "trimesh",
)


def generate(out: Path | str, config: Config, progress: bool = True) -> Manifest:
    """Make `out` a dataset of `config.samples` samples, doing only what is not yet done there."""
    inputs = load_inputs(config)
    with DatasetWriter(Path(out)) as writer:
        existing = writer.existing
        if existing is None:
            manifest = _new_manifest(config, inputs, _choose_engine(config))
        else:
            engine = cast(Engine, existing.engine) if config.engine == "auto" else config.engine
            manifest = _continued(writer.root, existing, _new_manifest(config, inputs, engine))
        counts = [shard.count for shard in writer.missing(manifest)]
        if counts:
            if existing is not None:
                working_engine(cast(Engine, manifest.engine))
            for name in manifest.shared_between_splits:
                log.warning(f"the splits share their {name}: there are too few to divide")
            workers = min(config.workers or usable_cores(), len(counts))
            settings = EngineSettings(cast(Engine, manifest.engine), config.cycles.samples, config.cycles.denoise)
            writer.begin(manifest)
            staged = staged_shards(
                config, inputs, settings, manifest.plan(), writer.missing(manifest), workers, writer.work_folder
            )
            with closing(staged), _progress_bar(config.samples, counts, progress) as bar:
                for shard, commit in staged:
                    writer.commit(shard, commit)
                    bar.update(shard.count)
        return writer.finish(manifest)


def _choose_engine(config: Config) -> Engine:
    engine = working_engine(config.engine)
    if config.engine == "auto" and engine == "cycles":
        log.warning(
            f"no OpenGL context, so using Cycles, which is far slower. On Debian: apt-get install {GL_PACKAGES}"
        )
    return engine


def _new_manifest(config: Config, inputs: Inputs, engine: Engine) -> Manifest:
    resolved = config.model_dump(mode="json", exclude={"samples", "workers"}) | inputs.described
    resolved |= {
        "engine": engine,
        "size": list(config.size_px),
        "framing": "full" if config.full_frames else "crop",
        "scene": resolved["scene"] | {"object_share": config.object_share},
        "shard_size": config.shard_size or _SHARD_SIZES[engine],
    }
    return Manifest(
        samples=config.samples,
        seed=config.seed,
        engine=engine,
        config=resolved,
        shared_between_splits=inputs.shared_between_splits,
        versions=[{"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}],
    )


def _continued(root: Path, existing: Manifest, wanted: Manifest) -> Manifest:
    def identity(manifest: Manifest) -> dict[str, Any]:
        return manifest.config | {"the version of handforge": manifest.versions[0]["handforge"]}

    if changes := list(differences(identity(existing), identity(wanted))):
        raise HandforgeError(f"{root} was made with another config, so it is left as it is: {'; '.join(changes)}")
    versions = existing.versions + [entry for entry in wanted.versions if entry not in existing.versions]
    return existing.model_copy(update={"samples": wanted.samples, "versions": versions})


def _progress_bar(total: int, to_make: list[int], shown: bool) -> tqdm:
    return tqdm(
        total=total,
        initial=total - sum(to_make),
        # A tiny shard that finishes first would give a rate that is all start-up.
        miniters=max(to_make),
        disable=not shown,
        unit=" samples",
        smoothing=0.2,
        mininterval=0.1 if sys.stderr.isatty() else 5,
        bar_format="{percentage:3.0f}% {bar:25} {n_fmt}/{total_fmt}, {rate_noinv_fmt}, {remaining} left",
    )

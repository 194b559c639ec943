"""`generate`, `render` and `translate`: begin, resume or extend a dataset."""

import logging
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from tqdm import tqdm

from ..blender_assets.engines.blender import GL_PACKAGES, Engine, EngineSettings, working_engine
from ..shards.manifest import Manifest, read_manifest
from ..shards.plan import ShardPlan
from ..shards.sample import RENDER_MEMBERS
from ..shards.writer import DatasetWriter
from .config import Config
from .distribute import staged_shards
from .inputs import load_finishing_inputs, load_inputs
from .local_ray import usable_cores
from .manifests import continued, finishing_config, new_manifest, versions_of, with_earlier_translator
from .stages import Work

log = logging.getLogger(__name__)


def generate(out: Path | str, config: Config, progress: bool = True) -> Manifest:
    """Make `out` a dataset of `config.samples` finished samples, doing only what is not yet done there."""
    return _rendering_job(Path(out), config, progress, finish=True)


def render(out: Path | str, config: Config, progress: bool = True) -> Manifest:
    """The same, stopping after Blender. What `config` says of the later stages is kept for `translate`."""
    return _rendering_job(Path(out), config, progress, finish=False)


def translate(
    renders: Path | str, out: Path | str, config_file: Path | str | None = None, progress: bool = True, **options: Any
) -> Manifest:
    """Finish the renders of an earlier job. The file and `options` may set the keys of the stages after Blender."""
    renders, source = Path(renders), read_manifest(Path(renders))
    config = finishing_config(renders, source, config_file, options)
    finishing, records = load_finishing_inputs(config), {shard.name: shard for shard in source.shards}
    engine = cast(Engine, source.engine)
    scenes = {key: source.config[key] for key in ("motion", "hdris", "objects")}
    shared = [name for name in source.shared_between_splits if name == "motion"]
    wanted = new_manifest(config, engine, scenes, shared, finishing)
    wanted.versions = versions_of(source, wanted)
    with DatasetWriter(Path(out)) as writer:
        work, manifest = Work(config, None, finishing), continued(writer.root, writer.existing, wanted)
        return _complete(writer, manifest, work, lambda shard: (renders.absolute(), records[shard.name]), progress)


def _rendering_job(out: Path, config: Config, progress: bool, finish: bool) -> Manifest:
    inputs = load_inputs(config)
    with DatasetWriter(out) as writer:
        existing = writer.existing
        config = with_earlier_translator(config, existing)
        finishing = load_finishing_inputs(config)
        if existing is None:
            engine = _choose_engine(config)
        else:
            engine = cast(Engine, existing.engine) if config.engine == "auto" else config.engine
        wanted = new_manifest(config, engine, inputs.described, inputs.shared_between_splits, finishing)
        if not finish:
            wanted.members = list(RENDER_MEMBERS)
        manifest = continued(out, existing, wanted)
        if existing is not None and next(writer.missing(manifest), None):
            working_engine(engine)
        work = Work(config, inputs, finishing if finish else None)
        return _complete(writer, manifest, work, manifest.plan().indices, progress)


def _complete(
    writer: DatasetWriter, manifest: Manifest, work: Work, source_of: Callable[[ShardPlan], Any], progress: bool
) -> Manifest:
    config = work.config
    if counts := [shard.count for shard in writer.missing(manifest)]:
        for name in manifest.shared_between_splits:
            log.warning(f"the splits share their {name}: there are too few to divide")
        workers = min(config.workers or usable_cores(), len(counts))
        settings = EngineSettings(cast(Engine, manifest.engine), config.cycles.samples, config.cycles.denoise)
        writer.begin(manifest)
        work = replace(work, layout=manifest.layout())
        staged = staged_shards(work, settings, writer.missing(manifest), source_of, workers, writer.work_folder)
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

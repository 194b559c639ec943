"""Hand shards to Ray workers, and give each back as it is staged."""

import math
import pickle
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import Any

from ..blender_assets.engines.blender import EngineSettings
from ..hand.errors import HandforgeError
from ..shards.manifest import Commit
from ..shards.plan import ShardPlan
from .gpu_translators import start_translators
from .local_ray import allowed_cores, local_ray
from .stages import ShardMaker, Work

_RETRIES = 3
_WORKERS_A_GPU = 16


@dataclass
class _Task:
    shard: ShardPlan
    core: int | None
    worker: Any = None
    deaths: int = 0


def staged_shards(
    work: Work,
    settings: EngineSettings,
    shards: Iterator[ShardPlan],
    source_of: Callable[[ShardPlan], Any],
    workers: int,
    work_folder: Path,
) -> Generator[tuple[ShardPlan, Commit], None, None]:
    """In the order they finish. Closing the iterator stops the workers."""
    translator = work.finishing and work.finishing.translator
    with local_ray(workers, len(pickle.dumps(work)), gpus=bool(translator)) as ray:
        actor, shared = ray.remote(num_cpus=1)(ShardMaker), ray.put(work)
        gpus = min(int(ray.cluster_resources().get("GPU", 0)), math.ceil(workers / _WORKERS_A_GPU))
        submits = cycle(start_translators(ray, translator.model, gpus) if translator else [])
        running: dict[Any, _Task] = {}

        def start(task: _Task) -> None:
            task.worker = task.worker or actor.remote(shared, replace(settings, core=task.core), next(submits, None))
            running[task.worker.make.remote(work_folder, task.shard, source_of(task.shard))] = task

        for core, shard in zip(_cores(settings, workers), shards, strict=False):
            start(_Task(shard, core))
        while running:
            [done], _ = ray.wait(list(running))
            task = running.pop(done)
            try:
                commit = ray.get(done)
            except ray.exceptions.RayTaskError as error:
                raise (error.cause if isinstance(error.cause, HandforgeError | OSError) else error) from None
            except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
                if task.deaths == _RETRIES:
                    raise HandforgeError(f"workers keep dying on {task.shard.name}: {error}") from error
                start(_Task(task.shard, task.core, deaths=task.deaths + 1))
                continue
            if following := next(shards, None):
                start(_Task(following, task.core, task.worker))
            yield task.shard, commit


def _cores(settings: EngineSettings, workers: int) -> list[int | None]:
    """Cycles spins on a second core unless it is pinned, which matters only when no core is spare."""
    cores = allowed_cores()
    pin = settings.engine == "cycles" and 0 < len(cores) <= workers
    return [cores[number % len(cores)] if pin else None for number in range(workers)]

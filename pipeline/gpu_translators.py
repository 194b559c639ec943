"""Translation on GPUs: an actor on each takes batches from the workers, which go on rendering meanwhile."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..gan.translate import Submit
from ..media.network import Network
from .local_ray import ray_module


class GpuTranslator:
    def __init__(self, model: bytes, device: str) -> None:
        self._network = Network(model, "gan", "the translator", device)

    def translate(self, images: np.ndarray) -> dict[str, np.ndarray]:
        return self._network(images)


@dataclass(frozen=True)
class _Remote:
    actor: Any

    def __call__(self, images: np.ndarray) -> Any:
        return partial(ray_module().get, self.actor.translate.remote(images))


def start_translators(ray: Any, model: bytes, count: int, device: str = "auto") -> list[Submit]:
    """`auto` is the CPU where Ray counts a GPU that this build of torch cannot use."""
    actor = ray.remote(num_cpus=0, num_gpus=1, max_restarts=3, max_task_retries=3)(GpuTranslator)
    return [_Remote(actor.remote(model, device)) for _ in range(count)]

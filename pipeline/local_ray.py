"""The one place that imports and starts Ray.

With its defaults Ray listens on every interface, lets anyone in, and asks cloud metadata addresses about the machine.
Here it listens on loopback only, behind a token, and makes no outside request.
"""

import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import psutil

from ..blender_assets.engines.blender import ONE_THREAD
from ..hand.errors import HandforgeError
from .janitor import end, janitor, with_descendants

# Ray reads some of these when it is first imported, and keeps the first token that it sees.
_SAFE_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # a loopback node address, on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or it uploads the working directory
    "RAY_ENABLE_AUTO_CONNECT": "0",  # or a stray call starts a default Ray
}
_GPUS_IF_WANTED = None  # as many as Ray finds
_OBJECT_STORE_BYTES = 100 * 2**20
_BATCHES_BYTES = 24 * 2**20  # that one worker has in flight to and from a GPU


def usable_cores() -> int:
    """Those that this process may run on, and no more than its container's quota."""
    with mock.patch.dict(os.environ, _SAFE_SETTINGS | {"RAY_DISABLE_DOCKER_CPU_WARNING": "1"}):
        from ray._private.utils import get_num_cpus

        return max(1, min(int(get_num_cpus()), len(allowed_cores()) or 2**30))


def allowed_cores() -> list[int]:
    """Empty where the system cannot tell."""
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def ray_module() -> Any:
    """For code that runs inside a worker, where Ray is already up."""
    return sys.modules["ray"]


@contextmanager
def local_ray(cpus: int, shared_bytes: int = 0, gpus: bool = False) -> Iterator[Any]:
    """A private Ray, as the `ray` module. On leaving, its processes and temporary files are gone."""
    before = set(psutil.Process().children())
    # Ray's sockets live in this folder, and the path of a socket has about 100 bytes.
    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) < 24 else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="hf-", dir=parent, ignore_cleanup_errors=True) as scratch,
        mock.patch.dict(os.environ, _SAFE_SETTINGS | ONE_THREAD | {"RAY_TMPDIR": scratch, "TMPDIR": scratch}),
    ):
        import ray
        from ray._private import node, ray_constants

        if ray.is_initialized() or ray_constants.ENABLE_RAY_CLUSTER:
            raise HandforgeError("Ray was imported before handforge could keep it private: run the job without that")
        if not hasattr(node.Node, "start_api_server"):
            raise HandforgeError(f"Ray {ray.__version__} cannot be started privately: install ray==2.61.*")
        try:
            # The metadata requests come from the API server, which Ray starts even without a dashboard.
            with mock.patch.object(node.Node, "start_api_server"):
                ray.init(
                    address="local",
                    num_cpus=cpus,
                    num_gpus=_GPUS_IF_WANTED if gpus else 0,
                    resources={"TPU": 0},
                    include_dashboard=False,
                    object_store_memory=_OBJECT_STORE_BYTES + 2 * shared_bytes + gpus * cpus * _BATCHES_BYTES,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
            with janitor(set(psutil.Process().children()) - before, scratch):
                yield ray
        finally:
            # Ray leaves its agents, and our Blenders, to notice in their own time that it has gone.
            started = with_descendants(set(psutil.Process().children()) - before)
            ray.shutdown()
            end(started)

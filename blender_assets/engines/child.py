"""The program that runs inside the Blender process: it answers each scene on its socket with a frame."""

import ctypes
import os
import signal
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1


def main() -> None:
    if sys.platform == "linux":
        # An idle child sees its socket close, but a busy or hung one must also end with its parent.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    connection = Connection(int(sys.argv[1]))
    settings = connection.recv()
    if settings.core is not None:
        os.sched_setaffinity(0, {settings.core})

    def serve(render: Callable[[Any], Any], device: Any) -> None:
        try:
            connection.send(device)
            while True:
                connection.send(render(connection.recv()))
        except Exception:
            traceback.print_exc()
        # Blender's own shutdown is slow and can crash.
        os._exit(1)

    if settings.engine == "raster":
        from .raster import with_context

        with_context(serve)
    else:
        from .cycles import Cycles

        cycles = Cycles(settings.samples, settings.denoise, settings.gpu, Path(os.environ["TMPDIR"]) / "frame.exr")
        serve(cycles.blend_file if settings.saves_scenes else cycles.render, cycles.device)
    os._exit(1)


if __name__ == "__main__":
    main()

"""The `retarget` command."""

import argparse
from pathlib import Path

from ..hand.errors import HandforgeError


def add_retarget(commands: argparse._SubParsersAction) -> None:
    retarget = commands.add_parser("retarget", help="fit the hand to a motion file")
    retarget.set_defaults(command=_retarget)
    retarget.add_argument("motion", type=Path, metavar="MOTION")
    retarget.add_argument("--out", type=Path, required=True, metavar="poses.npz")
    retarget.add_argument("--side", choices=["left", "right"], help="default: the hand that moves more")


def _retarget(motion: Path, out: Path, side: str | None) -> None:
    import numpy as np

    from ..hand.retarget import retarget_file

    if out.exists() and motion.exists() and out.samefile(motion):
        raise HandforgeError(f"--out would write over the motion file {motion}")
    result = retarget_file(motion, side)  # type: ignore[arg-type]
    result.save(out)
    print(
        f"{out}: {len(result.frames)} frames, {result.side} hand, median bone error {np.median(result.bone_error_deg()):.1f} degrees"
    )
    if result.lost_frames:
        print(f"left out {result.lost_frames} frames with missing joints")
    if result.other_side_frames:
        print(f"the file also has {result.other_side_frames} frames of the other hand: --side takes those")

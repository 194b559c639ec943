"""Parse a command, call one library function, print. Libraries are imported only by the command that needs them."""

import argparse
import logging
import signal
import sys
import time
from pathlib import Path

from ..hand.errors import HandforgeError
from .evaluate import add_evaluation
from .retarget import add_retarget
from .train import add_train

_MOST_FAULTS_SHOWN = 50


def main(argv: list[str] | None = None) -> int:
    arguments = vars(_parser().parse_args(argv))
    command, resumes = arguments.pop("command"), arguments.pop("resumes", False)
    logging.basicConfig(format="handforge: %(message)s")
    signal.signal(signal.SIGINT, _interrupt_once)
    try:
        return command(**arguments) or 0
    except HandforgeError as error:
        print(f"handforge: error: {error}", file=sys.stderr)
    except OSError as error:
        print(f"handforge: error: {error.filename or 'cannot go on'}: {error.strerror or error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("\nhandforge: stopped" + ("; the same command resumes" if resumes else ""), file=sys.stderr)
        return 130
    return 1


def _interrupt_once(*_: object) -> None:
    """A second Ctrl-C must not cut short the cleaning up after the first."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _generate(out: Path, config: Path | None = None, **options: object) -> None:
    started = time.monotonic()
    from ..pipeline.config import load_config

    checked = load_config(config, **options)
    from ..pipeline.job import generate

    manifest = generate(out, checked)
    size_mb = sum(shard.bytes for shard in manifest.shards) / 1e6
    print(
        f"{out}: {manifest.samples} samples in {len(manifest.shards)} shards, {size_mb:.0f} MB, "
        f"{manifest.engine} engine, {time.monotonic() - started:.1f} s"
    )


def _verify(dataset: Path) -> int:
    from ..shards.verify import verify

    report = verify(dataset)
    for fault in report.faults[:_MOST_FAULTS_SHOWN]:
        print(fault, file=sys.stderr)
    verdict = f"FAILED, faults: {len(report.faults)}" if report.faults else "ok"
    print(f"{dataset}: {report.samples} samples in {report.shards} shards: {verdict}")
    return 1 if report.faults else 0


def _show(dataset: Path, out: Path, samples: int, split: str | None) -> None:
    from ..media.draw import save_picture
    from ..shards.sheet import contact_sheet

    save_picture(contact_sheet(dataset, samples, split), out)
    print(out)


def _blend(dataset: Path, key: int, out: Path, **paths: Path) -> None:
    from ..pipeline.blend import save_blend

    save_blend(dataset, key, out, **paths)
    print(out)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="handforge", description="Labelled pictures of hands, in any number.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    # An option that is not given stays out, so that the config file's value stands.
    generate = commands.add_parser(
        "generate",
        help="render a dataset",
        description="Render a dataset. The same command resumes it, and a larger --samples extends it.",
        argument_default=argparse.SUPPRESS,
    )
    generate.set_defaults(command=_generate, resumes=True)
    add = generate.add_argument
    add("out", type=Path, metavar="OUT", help="the dataset's folder")
    add("--samples", type=int, metavar="N", help="the total")
    add("--seed", type=int, metavar="S", help="default: 0")
    add("--size", metavar="256|WxH", help="of the pictures; default: 256 for crops, 640x480 for full frames")
    add("--framing", metavar="crop|full", help="a crop round the hand (default), or the camera's whole picture")
    add("--view", metavar="V", help="third_person, egocentric or mixed (default)")
    add("--splits", metavar="NAME=SHARE,...", help="default: train=.98,val=.02")
    add("--motion", type=Path, action="append", metavar="PATH", help="a file or folder, repeatable; default: built in")
    add("--backgrounds", type=Path, metavar="DIR", help="a folder of photos; default: built in")
    add("--hdris", type=Path, metavar="DIR", help="a folder of .exr or .hdr panoramas to light with; default: built in")
    add("--objects", type=Path, metavar="DIR", help="a folder of meshes to hold, beside the built-in props")
    add("--sequence-length", type=int, metavar="L", help="consecutive frames of each scene; default: 1")
    add("--engine", metavar="auto|raster|cycles", help="default: auto, which is raster wherever OpenGL works")
    add("--shard-size", type=int, metavar="K", help="samples a shard; default: 250, or 25 with Cycles")
    add("--workers", type=int, metavar="W", help="default: one a core")
    add("--config", type=Path, metavar="FILE.toml", help="these options and more; the command line overrides it")

    add_retarget(commands)

    verify = commands.add_parser("verify", help="check a dataset's hashes, index and labels")
    verify.set_defaults(command=_verify)
    verify.add_argument("dataset", type=Path, metavar="DATASET")

    show = commands.add_parser("show", help="draw a sheet of samples with skeletons, masks and depth")
    show.set_defaults(command=_show)
    show.add_argument("dataset", type=Path, metavar="DATASET")
    show.add_argument("--out", type=Path, required=True, metavar="sheet.png")
    show.add_argument("--samples", type=int, default=16, metavar="N", help="how many; default: 16")
    show.add_argument("--split", metavar="NAME", help="default: the largest first")

    blend = commands.add_parser("blend", help="save a sample's scene for Blender", argument_default=argparse.SUPPRESS)
    blend.set_defaults(command=_blend)
    blend.add_argument("dataset", type=Path, metavar="DATASET")
    blend.add_argument("key", type=int, metavar="KEY", help="the sample's key or number")
    blend.add_argument("--out", type=Path, required=True, metavar="sample.blend")
    blend.add_argument("--motion", type=Path, action="append", metavar="PATH", help="as given to generate")
    for folder in ("--hdris", "--objects"):
        blend.add_argument(folder, type=Path, metavar="DIR", help="as given to generate")

    add_train(commands)
    add_evaluation(commands)
    return parser

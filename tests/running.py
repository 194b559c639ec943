"""Run the installed command as a user does."""

import hashlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = str(Path(sys.executable).with_name("handforge"))
SMALL = ("--seed", 7, "--size", 128, "--shard-size", 8, "--splits", "train=.8,val=.2")


def needs_blender():
    if importlib.util.find_spec("bpy") is None:
        pytest.skip("needs bpy, which exists for Python 3.11 and 3.13")


def handforge(*arguments, env=None):
    if arguments[0] in ("generate", "render"):
        needs_blender()
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, env=os.environ | (env or {}))


def hashes(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def refusal(*arguments):
    """The one line that a command fails with."""
    result = handforge(*arguments)
    assert result.returncode == 1, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr.strip().splitlines()[-1]

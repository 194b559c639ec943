"""Augmented 128 px crops a second on one core, beside stock webdataset with torchvision doing the same work.

python benchmarks/loader.py [DATASET]
"""

import io
import json
import sys
import tempfile
import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import torch
import webdataset
from common import pin_to_one_core, real_inputs, table
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import tv_tensors
from torchvision.io import decode_image
from torchvision.transforms import v2

from handforge.pipeline.config import load_config
from handforge.pipeline.job import generate
from handforge.shards import HandCrops, ShardDataset

_BATCH, _BATCHES = 64, 60


def rate(loader: Iterable[Any]) -> float:
    batches = iter(loader)
    list(islice(batches, 8))
    started = time.perf_counter()
    for _ in islice(batches, _BATCHES):
        pass
    return _BATCH * _BATCHES / (time.perf_counter() - started)


def stock(root: Path, pictures: str) -> DataLoader:
    """Decode, crop round the hand with a random turn, scale and shift, change colour and sharpness, and erase."""
    warp = v2.Compose([v2.Resize((128, 128)), v2.RandomAffine(180, (0.05, 0.05), (0.9, 1.1), interpolation=2)])
    changes = [v2.ColorJitter(0.3, 0.3, 0.3), v2.RandomAdjustSharpness(2, 0.6), v2.ToImage(), v2.RandomErasing(0.3)]
    colour = v2.Compose(changes)

    def crop(sample: dict[str, Any]) -> tuple[torch.Tensor, ...]:
        [hand] = json.loads(sample["json"])["hands"]
        if pictures == "Pillow":
            image = Image.open(io.BytesIO(sample["jpg"]))
        else:
            image = tv_tensors.Image(decode_image(torch.frombuffer(bytearray(sample["jpg"]), dtype=torch.uint8)))
        x, y, width, height = hand["bbox_px"]
        side, size = round(1.4 * max(width, height)), v2.functional.get_size(image)
        box = round(y + (height - side) / 2), round(x + (width - side) / 2), side, side
        joints = tv_tensors.KeyPoints(hand["joints_2d_px"], canvas_size=size)
        image, joints = warp(v2.functional.crop(image, *box), v2.functional.crop(joints, *box))
        return tuple(t.as_subclass(torch.Tensor) for t in (colour(image), joints, torch.tensor(hand["joints_3d_mm"])))

    shards = sorted(map(str, root.glob("train-*.tar")))
    return DataLoader(webdataset.WebDataset(shards, shardshuffle=False, resampled=True).shuffle(400).map(crop), _BATCH)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not sys.argv[1:]:
            generate(root, load_config(samples=2000, **real_inputs()), progress=False)
        pin_to_one_core()
        torch.set_num_threads(1)
        rates = {}
        for name, masks in (("**`ShardDataset` with `HandCrops`**", False), ("the same with part masks", True)):
            data = ShardDataset(root, transform=HandCrops(any_turn_share=1, masks=masks))
            rates[name] = rate(DataLoader(data, _BATCH, sampler=data.stream()))
        rates |= {f"the peer, on {pictures}": rate(stock(root, pictures)) for pictures in ("Pillow", "tensors")}
        table(("", "crops/s"), [(name, f"{own:,.0f}") for name, own in rates.items()])


if __name__ == "__main__":
    main()

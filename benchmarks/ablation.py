"""Figure 7a of the paper, on real photos: RegNet at an equal budget with each addition in turn, from two seeds.

python benchmarks/ablation.py RENDERS WORK [--steps 800] [--arm N]... [--seed S]...

It resumes what it finds in WORK, so arms and seeds can be shared among machines or cores.
"""

import argparse
import json
from pathlib import Path

from accuracy import SETS
from common import data

from handforge.pipeline.job import translate
from handforge.train.evaluate import evaluate
from handforge.train.loop import Options
from handforge.train.regnet.task import train_regnet
from handforge.train.sources import Sources
from handforge.train.truth import read_truth

# Name, dataset, colour augmentation, ProjLayer.
ARMS = (
    ("synthetic", "plain", False, False),
    ("+ colour augmentation", "plain", True, False),
    ("+ GANerated images", "ganerated", True, False),
    ("+ ProjLayer", "ganerated", True, True),
)


def scores_of(run: Path) -> dict[str, float]:
    scores = {name: evaluate(read_truth(data() / "eval" / name), run).scores() for name in SETS}
    extra = {"desk PA": scores["desk"]["pa_mm"], "desk AUC": scores["desk"]["auc"]["mpjpe_mm"]}
    return {name: own["error_percent"] for name, own in scores.items()} | extra


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("renders", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--arm", type=int, action="append", choices=range(len(ARMS)))
    parser.add_argument("--seed", type=int, action="append")
    arguments = parser.parse_args()
    for arm in arguments.arm or range(len(ARMS)):
        name, kind, colour, proj_layer = ARMS[arm]
        if not (arguments.work / kind / "index.parquet").exists():
            options = {"backgrounds": data() / "backgrounds", "translator": "none" if kind == "plain" else "builtin"}
            translate(arguments.renders, arguments.work / kind, progress=False, **options)
        for seed in arguments.seed or (0, 1):
            run = arguments.work / f"arm-{arm}-seed-{seed}"
            if not (saved := run / "scores.json").exists():
                training = Options(arguments.steps, batch_size=48, seed=seed, progress=False)
                train_regnet(Sources([arguments.work / kind]), run, training, proj_layer=proj_layer, colour=colour)
                saved.write_text(json.dumps(scores_of(run)))
            shown = ", ".join(f"{key} {value:.3g}" for key, value in json.loads(saved.read_text()).items())
            print(f"{name}, seed {seed}: {shown}", flush=True)


if __name__ == "__main__":
    main()

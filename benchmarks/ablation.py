"""Figure 7a of the paper, on real photos: RegNet at an equal budget with each addition in turn, from two seeds.

python benchmarks/ablation.py [--steps 800]

It goes on from the runs that it finds.
"""

import argparse
import json
from pathlib import Path

from accuracy import SETS
from common import WORK, data, table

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
    parser.add_argument("--steps", type=int, default=800)
    steps, rows = parser.parse_args().steps, []
    for arm, (name, kind, colour, proj_layer) in enumerate(ARMS):
        options = {"backgrounds": data() / "backgrounds", "translator": "none" if kind == "plain" else "builtin"}
        translate(WORK / "renders", WORK / kind, progress=False, **options)
        scores = []
        for seed in (0, 1):
            if not (saved := WORK / f"arm-{arm}-seed-{seed}-steps-{steps}/scores.json").exists():
                training = Options(steps, batch_size=48, seed=seed, progress=False)
                train_regnet(Sources([WORK / kind]), saved.parent, training, proj_layer=proj_layer, colour=colour)
                saved.write_text(json.dumps(scores_of(saved.parent)))
            scores.append(json.loads(saved.read_text()))
        rows.append((name, *(", ".join(f"{own[key]:#.3g}" for own in scores) for key in scores[0])))
    table(("", *scores[0]), rows)


if __name__ == "__main__":
    main()

"""The `predict` and `evaluate` commands."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from ..hand.errors import refuse_overwriting


def add_evaluation(commands: argparse._SubParsersAction) -> None:
    predict = commands.add_parser("predict", help="find the joints of the hand in each box")
    predict.set_defaults(command=_predict)
    predict.add_argument("truth", type=Path, metavar="KEYPOINTS.json", help="a COCO file with boxes, or a dataset")
    predict.add_argument("--out", type=Path, required=True, metavar="results.json")

    evaluate = commands.add_parser("evaluate", help="score a model or a results file against labels")
    evaluate.set_defaults(command=_evaluate)
    evaluate.add_argument("truth", type=Path, metavar="TRUTH", help="a COCO keypoint file, or a dataset")
    evaluate.add_argument("--format", metavar="F", help="coco or handforge; default: by what TRUTH is")
    evaluate.add_argument("--json", dest="as_json", action="store_true", help="print JSON instead of tables")
    evaluate.add_argument("--out", type=Path, metavar="DIR", help="also write JSON, plots and the worst cases there")
    either = evaluate.add_mutually_exclusive_group()
    either.add_argument("--results", type=Path, metavar="FILE", help="in COCO's results format")

    for parser, group in ((predict, predict), (evaluate, either)):
        group.add_argument("--model", type=Path, metavar="M", help="a run or its model.onnx; default: the shipped one")
        parser.add_argument("--images", type=Path, metavar="DIR", help="the photos' folder; default: the file's own")
        parser.add_argument("--split", metavar="NAME", help="of a dataset; default: val or test, or else everything")
        parser.add_argument("--device", default="cpu", metavar="D", help="cpu (default), cuda or cuda:N")


def _predict(truth: Path, out: Path, model: Path | None, device: str, **options: Any) -> None:
    from ..tracker.predict import Predictor, save_results
    from ..train.truth import read_truth

    refuse_overwriting(out, truth, truth / "keypoints.json", truth / "dataset.json", model)
    results = Predictor(model, device).results(read_truth(truth, labels=False, **options), sys.stderr.isatty())
    save_results(results, out)
    print(f"{out}: {len(results)} hands")


def _evaluate(
    truth: Path, model: Path | None, results: Path | None, device: str, as_json: bool, out: Path | None, **options: Any
) -> None:
    from ..train.evaluate import evaluate
    from ..train.report import save_report, tables
    from ..train.truth import read_truth

    if out is not None:
        refuse_overwriting(out / "scores.json", truth, results)
    evaluation = evaluate(read_truth(truth, **options), model, results, device, sys.stderr.isatty())
    print(json.dumps(evaluation.scores()) if as_json else tables(evaluation.scores()))
    if out is not None:
        save_report(evaluation, out)

"""`predict` on real photos, beside MediaPipe, with the time of each on one core.

python benchmarks/accuracy.py [MODEL]
"""

import sys
import time

import numpy as np
from common import data, machine, mediapipe, pin_to_one_core

from handforge.tracker.predict import Predictor
from handforge.train.evaluate import evaluate
from handforge.train.truth import read_truth

SETS = ("desk", "pinch", "gestures", "flat_hands")


def main() -> None:
    pin_to_one_core()
    print(machine())
    predictor = Predictor(sys.argv[1] if sys.argv[1:] else None)
    for name in SETS:
        pictures = read_truth(data() / "eval" / name)
        started = time.perf_counter()
        ours = predictor.results(pictures)
        ours_s = (time.perf_counter() - started) / len(ours)
        peer = mediapipe([picture.read() for picture in pictures])
        theirs = [
            {
                "image_id": pictures[n].id,
                "keypoints": np.c_[peer.joints_2d_px[n], np.ones(21)].tolist(),
                "joints_3d_mm": peer.joints_3d_mm[n].tolist(),
            }
            for n in np.flatnonzero(peer.found)
        ]
        for who, results, seconds in (("handforge", ours, ours_s), ("MediaPipe", theirs, peer.seconds.mean())):
            scores = evaluate(pictures, results=results).scores()
            shown = "".join(f", {key} {scores[key]:.2f}" for key in ("error_percent", "pa_mm") if key in scores)
            print(f"{name}, {who}: {scores['found']} of {scores['hands']} hands{shown}, {1000 * seconds:.1f} ms each")


if __name__ == "__main__":
    main()

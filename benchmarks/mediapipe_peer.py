"""MediaPipe's side of judge.py. It runs in the peer's own environment, and prints the hands it finds in each photo."""

import json
import sys
from pathlib import Path

import cv2
import mediapipe as mp


def main(folder: str) -> None:
    found = {}
    with mp.solutions.hands.Hands(static_image_mode=True, max_num_hands=1) as hands:
        for path in sorted(Path(folder).glob("*.png")):
            image = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
            height, width = image.shape[:2]
            for hand in hands.process(image).multi_hand_landmarks or []:
                found[path.stem] = [(point.x * width - 0.5, point.y * height - 0.5) for point in hand.landmark]
    print(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1])

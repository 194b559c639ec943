"""The tracker beside MediaPipe, on the same frames and one core.

python benchmarks/tracking.py [speed] [desk] [steadiness] [stereo] [backgrounds] [command] [hour] [--device cuda]
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

import av
import cv2
import numpy as np
import psutil
from common import COMMAND, Answers, data, machine, mediapipe, pin_to_one_core

from handforge.hand.camera import bounding_box
from handforge.hand.skeleton import Skeleton, bones, hand_length
from handforge.media.codec import decode, encode_jpeg
from handforge.media.photos import find_photos, read_photo
from handforge.media.video import read_frames, writing_video
from handforge.tracker import Tracker, update_together
from handforge.tracker.predict import Predictor
from handforge.train import metrics

FPS = 30
DEVICE = {"device": "cpu"}


def video(name: str, count: int | None = None) -> list[np.ndarray]:
    return [frame.rgb for frame in islice(read_frames(data() / "videos" / f"{name}.mp4"), count)]


def handforge(frames: Sequence[np.ndarray], max_hands: int = 1, **options: Any) -> Answers:
    tracker = Tracker(max_hands, **DEVICE, **options)
    answers = Answers(
        np.full((len(frames), 21, 2), np.nan), np.full((len(frames), 21, 3), np.nan), np.zeros(len(frames))
    )
    for number, frame in enumerate(frames):
        started = time.perf_counter()
        hands = tracker.update(frame, number / FPS)
        answers.seconds[number] = time.perf_counter() - started
        if hands:
            answers.joints_2d_px[number], answers.joints_3d_mm[number] = hands[0].joints_2d_px, hands[0].joints_3d_mm
    return answers


def both(frames: Sequence[np.ndarray], max_hands: int = 1, **options: Any) -> dict[str, Answers]:
    return {"handforge": handforge(frames, max_hands, **options), "MediaPipe": mediapipe(frames, "video", max_hands)}


def speed() -> None:
    frames = video("open_close")
    rooms = [
        cv2.resize(read_photo(path), (1280, 720)) for path in sorted((data() / "backgrounds/rooms").iterdir())[:12]
    ]
    for label, some, max_hands in (
        ("720p, at most one hand", frames, 1),
        ("720p, room for two", frames, 2),
        ("4K, at most one hand", [cv2.resize(frame, (3840, 2160)) for frame in frames[:60]], 1),
        ("720p, no hand", [room for room in rooms for _ in range(20)], 2),
    ):
        for who, answers in both(some, max_hands).items():
            ms = 1000 * answers.seconds[5:]
            print(
                f"{label}, {who}: mean {ms.mean():.2f} ms, median {np.median(ms):.2f}, found {answers.found.mean():.1%}"
            )
    first = Tracker(1, **DEVICE)
    trackers = [first.another() for _ in range(32)]
    times = []
    for number in range(26):
        update_together(trackers, frames[number :: len(frames) // 34][:32], [number / FPS] * 32)
        times.append(time.perf_counter())
    print(f"32 videos together: {32 * 20 / (times[-1] - times[-21]):.0f} frames/s")


def desk() -> None:
    mean_mm, fingers = Skeleton.of().joints_mm, np.flatnonzero(np.arange(20) % 4)[3:]
    for name in ("desk_cam1", "desk_cam2"):
        frames, truth = video(name), dict(np.load(data() / "videos" / f"{name}.npz"))
        wanted_px, wanted_mm, intrinsics = truth["joints_2d_px"], truth["joints_3d_mm"], truth["intrinsics"]
        own_mm, usual_mm = (np.linalg.norm(bones(mm), axis=-1)[..., fingers].sum(-1) for mm in (wanted_mm, mean_mm))
        length_mm = hand_length(mean_mm) * np.nanmedian(own_mm) / usual_mm
        labelled = np.isfinite(wanted_px[:, 1:]).all((1, 2))
        boxes = np.array([bounding_box(joints[1:]) for joints in wanted_px])
        everyone, predictor = both(frames, intrinsics=intrinsics, hand_length_mm=length_mm), Predictor()
        everyone["predict, given boxes"] = given = Answers(
            np.nan * wanted_px, np.nan * wanted_mm, np.zeros(len(frames))
        )
        for n in np.flatnonzero(labelled):
            hand = predictor(frames[n], boxes[n], intrinsics)
            given.joints_2d_px[n], given.joints_3d_mm[n] = hand["joints_2d_px"], hand["joints_3d_mm"]
        for who, got in everyone.items():
            error = metrics.mean(metrics.distances(got.joints_2d_px, wanted_px) / boxes[:, 2:].max(1, keepdims=True))
            aligned, absolute = (
                metrics.mean(f(got.joints_3d_mm, wanted_mm)) for f in (metrics.aligned_distances, metrics.distances)
            )
            extra = f", absolute {absolute:.1f} mm with a hand of {length_mm:.0f}" if who == "handforge" else ""
            print(
                f"{name}, {who}: found {got.found[labelled].mean():.1%}, error {error:.2%}, PA {aligned:.2f} mm{extra}"
            )


def steadiness() -> None:
    """Still: a real frame over and over, with fresh sensor noise and compression. Fast: that frame swung about."""
    rng, stills = np.random.default_rng(0), video("open_close")[50::100] + video("desk_cam1")[100::200]
    noise = [rng.normal(0, 3, (760, 1320, 3)).astype(np.int16) for _ in range(4)]
    jitter: dict[str, list[float]] = {"handforge": [], "MediaPipe": []}
    for still in stills:
        height, width = still.shape[:2]
        shifted = (
            noise[n % 4][y : y + height, x : x + width] for n, (y, x) in enumerate(rng.integers(40, size=(60, 2)))
        )
        frames = [decode(encode_jpeg((still + own).clip(0, 255).astype(np.uint8), 80)) for own in shifted]
        for who, answers in both(frames).items():
            joints_px = answers.joints_2d_px[30:]
            jitter[who].append(np.sqrt(joints_px.var(0).sum(1).mean()) / np.ptp(joints_px[0], axis=0).max())
    for who, values in jitter.items():
        print(f"jitter, {who}: mean {np.nanmean(values):.3%} of the box, median {np.nanmedian(values):.3%}")
    side_px = np.ptp(handforge(stills[:1]).joints_2d_px[0], axis=0).max()
    path_px = 0.6 * side_px * np.sin(2 * np.pi * np.arange(120) / FPS)
    frames = [cv2.warpAffine(stills[0], np.array([[1, 0, x], [0, 1, 0]]), (1280, 720), borderMode=1) for x in path_px]
    for who, answers in both(frames).items():
        terms, found = np.c_[path_px, -np.gradient(path_px) * FPS, np.ones(120)], answers.found
        gain, lag_s, _ = np.linalg.lstsq(terms[found], answers.joints_2d_px[found, :, 0].mean(1), rcond=None)[0]
        print(f"lag at up to 3.8 boxes a second, {who}: {1000 * lag_s / gain:.1f} ms, found {found.mean():.0%}")


def stereo() -> None:
    rig, views = json.loads((data() / "videos/stereo.json").read_text()), []
    for camera in ("cam0", "cam1"):
        everyone = both(video(f"stereo_{camera}"), 2, intrinsics=rig[camera]["intrinsics"])
        for who, answers in everyone.items():
            runs = np.flatnonzero(np.diff(np.r_[0, answers.found, 0])).reshape(-1, 2) - (0, 1)
            print(f"{camera}, {who}: a hand in frames {', '.join(f'{first}-{last}' for first, last in runs)}")
        views.append(everyone["handforge"])
    count = min(len(view.found) for view in views)
    shared = np.flatnonzero(views[0].found[:count] & views[1].found[:count])
    rotation, shift = (np.array(rig["cam0_to_cam1"][key]) for key in ("rotation", "translation_board_units"))
    turned, second = views[0].joints_3d_mm[shared] @ rotation.T, views[1].joints_3d_mm[shared]
    board_mm = ((second - turned) @ shift).mean() / (shift @ shift)
    apart, relative = metrics.distances(turned + board_mm * shift, second), metrics.relative_distances(turned, second)
    print(f"in {len(shared)} frames, {second[..., 2].mean():.0f} mm away, with one scale fitted, the views differ")
    print(f"by {apart.mean():.1f} mm (median {np.median(apart):.1f}); from the knuckle, {relative.mean():.1f}")


def backgrounds() -> None:
    photos, tracker, found = find_photos(data() / "backgrounds"), Tracker(**DEVICE), []
    pictures = [read_photo(photo.path) for photo in photos]
    for photo, picture in zip(photos, pictures, strict=True):
        tracker.reset()
        found += [photo.path.name] * bool(tracker.update(picture, 0))
    print(f"a hand in {len(found) / len(photos):.2%} of {len(photos)} photos: {', '.join(found)}")
    print(f"MediaPipe: {mediapipe(pictures).found.mean():.2%}")


def command() -> None:
    source = data() / "videos/open_close.mp4"
    with tempfile.TemporaryDirectory() as folder:
        for extra in ([], ["--overlay", f"{folder}/overlay.mp4"]):
            started = time.perf_counter()
            with subprocess.Popen([COMMAND, "track", source, "--out", "-", *extra], stdout=PIPE, stderr=DEVNULL) as job:
                times = [time.perf_counter() - started for _ in job.stdout or ()]
            rate = len(times) / (times[-1] - times[0])
            print(f"track {' '.join(extra[:1])}: first row at {times[0]:.2f} s, then {rate:.0f}/s")


def hour() -> None:
    with tempfile.TemporaryDirectory() as folder:
        frames = [cv2.resize(frame, (320, 180)) for frame in video("open_close", 300)]
        with writing_video(piece := Path(folder, "piece.mkv")) as writer:
            for number, frame in enumerate(frames + frames[::-1]):
                writer.write(frame, number / FPS)
        with av.open(whole := f"{folder}/hour.mkv", "w") as target:
            for repeat in range(180):
                with av.open(str(piece)) as part:
                    stream = target.streams[0] if repeat else target.add_stream_from_template(part.streams[0])
                    for packet in (packet for packet in part.demux() if packet.size):
                        packet.pts = packet.dts = packet.pts + round(20 * repeat / packet.time_base)
                        packet.stream = stream
                        target.mux(packet)
        job, sizes = (
            psutil.Popen([COMMAND, "track", whole, "--out", f"{folder}/tracks.parquet", "--max-hands", "1"]),
            [],
        )
        while job.poll() is None:
            sizes.append(job.memory_info().rss >> 20)
            time.sleep(1)
    print("MB after 10%, 50% and 90% of an hour of video:", [sizes[len(sizes) * tenth // 10] for tenth in (1, 5, 9)])


def main() -> None:
    parts = {part.__name__: part for part in (speed, desk, steadiness, stereo, backgrounds, command, hour)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    DEVICE["device"] = arguments.device
    pin_to_one_core()
    print(machine())
    for name in arguments.parts:
        parts[name]()


if __name__ == "__main__":
    main()

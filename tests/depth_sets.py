"""Write generated depth in the layouts of ICVL, NYU and MSRA15."""

import cv2
import numpy as np
from PIL import Image
from scipy.io import savemat

CAMERAS = {"icvl": (240.99, 240.96, 160, 120), "nyu": (588.03, 587.07, 320, 240), "msra": (241.42, 241.42, 160, 120)}
# One of our joints for each of theirs.
JOINTS = {
    "icvl": [0, 1, 3, 4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18, 20],
    "nyu": [20, 18, 16, 14, 12, 10, 8, 6, 4, 3, 2, 0, 1, 9],
    "msra": [0, *range(5, 21), 1, 2, 3, 4],
}
NYU_SCORED = [0, 3, 6, 9, 12, 15, 18, 21, 24, 25, 27, 30, 31, 32]


def seen_by(name, sample):
    """The depth frame, the joints in mm, and their u, v and depth."""
    fx, fy, cx, cy = CAMERAS[name]
    warp = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]) @ np.linalg.inv(sample.labels["intrinsics"])
    depth_mm = cv2.warpPerspective(sample.depth_mm, warp, (2 * cx, 2 * cy), flags=cv2.INTER_NEAREST)
    x, y, z = (joints_mm := np.array(sample.labels["hands"][0]["joints_3d_mm"])[JOINTS[name]]).T
    return depth_mm, joints_mm, np.c_[fx * x / z + cx, fy * y / z + cy, z]


def line(values):
    return " ".join(f"{value:.4f}" for value in np.ravel(values))


def saved(pixels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def write_icvl(root, frames):
    parts = {
        "Training/labels.txt": frames[:-2],
        "Testing/test_seq_1.txt": frames[-2:-1],
        "Testing/test_seq_2.txt": frames[-1:],
    }
    for name, own in parts.items():
        listing, lines = root / name, []
        for number, (depth_mm, _, uvd) in enumerate(own):
            image = f"{listing.stem}/image_{number:04d}.png"
            saved(np.where(depth_mm, depth_mm, 32001).astype(np.uint16), listing.parent / "Depth" / image)
            lines.append(f"{image} {line(uvd)} \r\r\n")
        lines += [f"lost/image_0000.png {line(uvd)} \r\r\n"] * name.startswith("Training")
        listing.write_bytes("".join(lines).encode())


def write_nyu(root, frames):
    for split, own in (("train", frames[:-2]), ("test", frames[-2:])):
        uvd = np.ones((3, len(own), 36, 3))
        for number, (depth_mm, _, scored) in enumerate(own):
            pixels = np.dstack([0 * depth_mm, depth_mm >> 8, depth_mm & 255]).astype(np.uint8)
            saved(pixels, root / split / f"depth_1_{number + 1:07d}.png")
            uvd[0, number, NYU_SCORED] = scored
        savemat(root / split / "joint_data.mat", {"joint_uvd": uvd, "joint_xyz": 0 * uvd})


def write_msra(root, frames):
    for subject, own in enumerate(np.array_split(np.arange(len(frames)), 9)):
        (folder := root / f"P{subject}" / "5").mkdir(parents=True)
        for number, frame in enumerate(own):
            left, top, width, height = cv2.boundingRect((frames[frame][0] > 0).astype(np.uint8))
            head = np.array([320, 240, left, top, left + width, top + height], "<i4")
            box = frames[frame][0][top : top + height, left : left + width].astype("<f4")
            (folder / f"{number:06d}_depth.bin").write_bytes(head.tobytes() + box.tobytes())
        (folder / "joint.txt").write_text("\n".join([str(len(own)), *(line(frames[n][1] * (1, -1, -1)) for n in own)]))


def write_depth_set(name, root, samples):
    frames = [seen_by(name, sample) for sample in samples]
    {"icvl": write_icvl, "nyu": write_nyu, "msra": write_msra}[name](root, frames)
    return frames

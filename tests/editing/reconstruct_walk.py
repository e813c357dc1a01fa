"""reconstruct_walk.py BUILD: renders a walk through a room with a dual fisheye, follows
docs/scans.md on it, and compares what pycolmap reconstructs with the truth.

Axes are x to the right, y down and z ahead, in metres."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pycolmap

PAGE = Path(__file__).resolve().parents[2] / "docs/scans.md"
FRAMES, VIEWS = 8, 8
SIDE, FOV = 640, np.radians(195)
LENS_OFFSET = 0.012  # from the camera's centre, along its axis
ROOM = np.array([[-3.0, -1.4, -4.0], [3.5, 1.8, 4.5]])
NOISE = np.random.default_rng(1).random((64, 64, 64), dtype=np.float32)

MAX_POSITION_ERROR = 0.04  # metres
MAX_ANGLE_ERROR = 0.5  # degrees
MAX_WALL_DISTANCE = 0.05  # metres, of the median point
MAX_REPROJECTION_ERROR = 0.6  # pixels


def pose(frame):
    """The camera's centre, and the rotation from its axes to the room's."""
    centre = np.array([np.sin(frame * 0.7), 0.15 * np.cos(frame * 1.3), 0.5 * frame - 1.75])
    turn = np.array([0.08 * np.sin(frame), 0.2 * frame, 0.06 * np.cos(frame * 2)])
    return centre, pycolmap.Rotation3d(turn).matrix()


def texture(points):
    """Value noise in four octaves."""
    total = np.zeros(points.shape[:-1], np.float32)
    for octave, cell in enumerate((0.9, 0.37, 0.17, 0.08)):
        whole, share = np.divmod(points / cell + 7.3 * octave, 1)
        for corner in np.ndindex(2, 2, 2):
            x, y, z = np.moveaxis((whole.astype(int) + corner) % len(NOISE), -1, 0)
            total += NOISE[x, y, z] * np.where(corner, share, 1 - share).prod(-1)
    return np.clip(128 + (total - 2) * 130, 20, 235)


def render_lens(frame, ahead):
    x, y = np.meshgrid(*[(np.arange(SIDE) + 0.5) / SIDE - 0.5] * 2)
    radius = np.hypot(x, y)
    across = np.sin(radius * FOV) / radius
    centre, rotation = pose(frame)
    rays = np.stack([ahead * x * across, y * across, ahead * np.cos(radius * FOV)], -1) @ rotation.T
    origin = centre + ahead * LENS_OFFSET * rotation[:, 2]
    distance = ((np.where(rays > 0, ROOM[1], ROOM[0]) - origin) / rays).min(-1, keepdims=True)
    return texture(origin + distance * rays) * (radius < 0.5)


def write_walk(path):
    frames = [np.hstack([render_lens(i, 1), render_lens(i, -1)]) for i in range(FRAMES)]
    source = f"-f rawvideo -pix_fmt gray -s {2 * SIDE}x{SIDE} -r 2 -i -"
    subprocess.run(
        ["ffmpeg", "-v", "error", *source.split(), "-pix_fmt", "yuv420p", "-crf", "16", path],
        input=np.array(frames, np.uint8).tobytes(),
        check=True,
        timeout=120,
    )


def follow_page(build):
    """Runs its first command and its program."""
    page = PAGE.read_text(encoding="utf-8")
    path = f"{build}{os.pathsep}{os.environ['PATH']}"
    for language, interpreter in (("sh", "sh"), ("python", sys.executable)):
        code = re.search(rf"```{language}.*\n([^`]*)```", page)[1]
        environment = {**os.environ, "PATH": path, "GLOG_minloglevel": "1"}
        subprocess.run([interpreter, "-c", code], env=environment, check=True, timeout=900)


def frame_of(image):
    return int(Path(image.name).stem) - 1


def angle_error(image):
    yaw = 2 * np.pi * (int(Path(image.name).parent.name.removeprefix("view")) - 1) / VIEWS
    expected = pose(frame_of(image))[1] @ pycolmap.Rotation3d(np.array([0, yaw, 0])).matrix()
    difference = image.cam_from_world().rotation.matrix() @ expected
    return np.degrees(pycolmap.Rotation3d(difference).angle())


def check(model):
    images = [model.image(number) for number in model.reg_image_ids()]
    print(f"{len(images)} of {FRAMES * VIEWS} images are registered; {model.num_points3D()} points")
    assert len(images) == FRAMES * VIEWS and model.num_points3D() > 1000

    # The scale, position and orientation of a reconstruction are arbitrary.
    truth = np.array([pose(frame_of(image))[0] for image in images])
    found = np.array([image.projection_center() for image in images])
    model.transform(pycolmap.estimate_sim3d(found, truth))

    found = np.array([image.projection_center() for image in images])
    points = np.array([point.xyz for point in model.points3D.values()])
    walls = np.abs(points[:, None] - ROOM).min((1, 2))
    measures = [
        ("worst position, m", np.linalg.norm(found - truth, axis=1).max(), MAX_POSITION_ERROR),
        ("worst orientation, degrees", max(map(angle_error, images)), MAX_ANGLE_ERROR),
        ("median point from a wall, m", np.median(walls), MAX_WALL_DISTANCE),
        ("mean reprojection, px", model.compute_mean_reprojection_error(), MAX_REPROJECTION_ERROR),
    ]
    for name, value, limit in measures:
        print(f"{name}: {value:.4f}, of at most {limit}")
    assert all(value <= limit for _, value, limit in measures)


def main():
    build = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_walk("walk.mp4")
        follow_page(build)
        check(pycolmap.Reconstruction("scan/sparse/0"))


if __name__ == "__main__":
    main()

"""Runs up to 16 cameras through a model, and records them as a mosaic with its results drawn in.

    python camera_mosaic.py OUTPUT CAMERA... [--seconds N]

A camera is a URL, or a file, which is played in real time. The model marks edges in green; put your
own in its place. It runs in PyTorch, where the frames never leave the GPU, or else in NumPy.
"""

import argparse
import importlib
import importlib.util
import math
from concurrent.futures import ThreadPoolExecutor, wait
from time import monotonic
from typing import Any

import frameweir

COLUMNS, WIDTH, HEIGHT, FPS = 4, 320, 180, 25
HAS_TORCH = importlib.util.find_spec("torch") is not None
xp = importlib.import_module("torch" if HAS_TORCH else "numpy")


def model(images: Any) -> Any:
    """From frames x height x width x 3 to a mask of frames x height x width."""
    grey = images.mean(-1)
    return abs(grey - xp.roll(grey, 1, 1)) + abs(grey - xp.roll(grey, 1, 2)) > 0.5


def draw(mosaic: Any, batch: frameweir.FrameBatch) -> None:
    images = xp.from_dlpack(batch if HAS_TORCH else batch.cpu())
    green = xp.asarray([0.0, 1.0, 0.0], dtype=images.dtype, device=images.device)
    marked = xp.where(model(images)[..., None], green, images)

    for image, frame in zip(marked, batch.frames, strict=True):
        row, column = divmod(frame.label, COLUMNS)
        top, left = row * HEIGHT, column * WIDTH
        mosaic[top : top + HEIGHT, left : left + WIDTH] = image * 255


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    parser.add_argument("cameras", nargs="+")
    parser.add_argument("--seconds", type=float, default=math.inf)
    options = parser.parse_args()

    device = frameweir.get_device().id if HAS_TORCH else "cpu"
    rows = math.ceil(len(options.cameras) / COLUMNS)
    mosaic = xp.zeros((rows * HEIGHT, COLUMNS * WIDTH, 3), dtype=xp.uint8, device=device)

    with (
        frameweir.Batcher(
            batch=16, size=(WIDTH, HEIGHT), fit="letterbox", dtype="float32", layout="hwc"
        ) as batcher,
        frameweir.Writer(options.output, fps=FPS) as writer,
        ThreadPoolExecutor(len(options.cameras)) as pool,
    ):
        # A camera that is slow to connect joins when it has, and holds up no other.
        opening = [
            pool.submit(batcher.add, url, label=tile, live=True)
            for tile, url in enumerate(options.cameras)
        ]
        began, written, ended = monotonic(), 0, False
        while not ended and written < options.seconds * FPS:
            all_open = all(camera.done() for camera in opening)
            try:
                draw(mosaic, batcher.pull(timeout=1 / FPS))
            except frameweir.Timeout:
                pass
            except frameweir.EndOfStream:
                ended = all_open
                wait(opening, timeout=1 / FPS)

            # The mosaic keeps its own rate, whatever the cameras do.
            due = math.ceil((monotonic() - began) * FPS) + ended
            for _ in range(min(due - written, FPS)):
                writer.write(mosaic)
            written = due

    for camera in opening:
        if camera.exception():
            print(f"a camera is left out: {camera.exception()}")


if __name__ == "__main__":
    main()

"""Trains a classifier on random clips, from a folder that has a folder of videos for each class.

    python train_clips.py FOLDER [--steps N]

The model is a small 3D convolutional network in PyTorch. Without PyTorch it is linear, in NumPy.
"""

import argparse
import importlib.util
import itertools
import random
from collections.abc import Callable, Iterator
from pathlib import Path

import frameweir

FRAMES, STRIDE, SIDE = 8, 4, 112
MEAN, STD = (0.45, 0.45, 0.45), (0.225, 0.225, 0.225)

TrainStep = Callable[[frameweir.ClipBatch, list[int]], float]


def random_clips(classes: list[Path]) -> Iterator[frameweir.Clip]:
    """Endless, each with its own start, square crop and flip."""
    videos = [
        (path, frameweir.probe(path), label)
        for label, folder in enumerate(classes)
        for path in sorted(folder.iterdir())
    ]
    while True:
        path, info, label = random.choice(videos)
        start = random.randrange(max(info.frame_count - (FRAMES - 1) * STRIDE, 1))
        frames = [min(start + i * STRIDE, info.frame_count - 1) for i in range(FRAMES)]

        width, height = info.size[::-1] if info.rotation % 180 else info.size
        side = round(min(width, height) * random.uniform(0.7, 1))
        crop = (random.randint(0, width - side), random.randint(0, height - side), side, side)
        yield frameweir.Clip(path, frames, crop, flip=random.random() < 0.5, label=label)


def torch_model(classes: int) -> TrainStep:
    import torch
    from torch import nn

    device = frameweir.get_device().id
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv3d(3, 16, (3, 7, 7), stride=(1, 4, 4)),
        nn.ReLU(),
        nn.Conv3d(16, 32, 3, stride=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool3d(1),
        nn.Flatten(),
        nn.Linear(32, classes),
    ).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.8)

    def step(batch: frameweir.ClipBatch, labels: list[int]) -> float:
        clips = torch.from_dlpack(batch).transpose(1, 2)
        loss = nn.functional.cross_entropy(model(clips), torch.tensor(labels, device=device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def numpy_model(classes: int) -> TrainStep:
    import numpy as np

    weights = np.zeros((3, classes))

    def step(batch: frameweir.ClipBatch, labels: list[int]) -> float:
        colours = np.from_dlpack(batch.cpu()).mean(axis=(1, 3, 4))
        odds = np.exp(colours @ weights)
        predicted = odds / odds.sum(axis=1, keepdims=True)
        truth = np.eye(classes)[labels]
        weights[:] -= 0.1 * colours.T @ (predicted - truth) / len(labels)
        return float(-np.log((predicted * truth).sum(axis=1)).mean())

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--batch", type=int, default=8)
    options = parser.parse_args()

    random.seed(0)
    classes = sorted(path for path in options.folder.iterdir() if path.is_dir())
    step = (torch_model if importlib.util.find_spec("torch") else numpy_model)(len(classes))

    # The loader decodes the next batches while the model trains, so it needs no DataLoader.
    with frameweir.load_clips(
        random_clips(classes),
        batch=options.batch,
        size=(SIDE, SIDE),
        dtype="float32",
        mean=MEAN,
        std=STD,
    ) as batches:
        for number, batch in enumerate(itertools.islice(batches, options.steps), 1):
            loss = step(batch, [clip.label for clip in batch.clips])
            print(f"step {number}: loss {loss:.4f}")


if __name__ == "__main__":
    main()

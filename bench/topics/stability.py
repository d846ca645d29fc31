"""How many faults the stability ranking finds, beside gini and deepvec, with and without drift."""

import gzip
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Command, Figure, Setting, Skipped, report_of

FASHION = Path("/usr/share/datasets/fashion-mnist")
POOL, AREA = 6000, 784


def contest(name: str, rank: Command, budget: int, methods: str = "stability,gini,deepvec") -> Iterator[Figure]:
    """The faults that each method finds within the budget."""
    report = report_of([*rank, "--method", f"{methods},random", "--budget", str(budget)])
    for method in methods.split(","):
        yield Figure(f"{name}, {method}, faults in {budget:,}", report["methods"][method]["faults"], "")


def write_drifted(images: Path, path: Path) -> None:
    """An IDX file of the first pictures, a random half of them with less contrast and with noise."""
    pixels = bytearray(gzip.decompress(images.read_bytes())[16:16 + POOL * AREA])
    draw = random.Random(0)
    for picture in draw.sample(range(POOL), POOL // 2):
        contrast, noise = draw.uniform(0.5, 1), draw.uniform(0, 25)
        for at in range(picture * AREA, (picture + 1) * AREA):
            pixels[at] = min(255, max(0, round(128 + (pixels[at] - 128) * contrast + draw.gauss(0, noise))))
    path.write_bytes(b"\0\0\x08\x03" + b"".join(size.to_bytes(4, "big") for size in (POOL, 28, 28)) + pixels)


def measure_digits(setting: Setting) -> Iterator[Figure]:
    """Test digits, half of them shifted, turned, zoomed and dimmed."""
    rank: Command = [setting.program, "rank", setting.shared_file("testrnn/mnist_lstm.h5")]
    rank = [*rank, setting.shared_file("data/mnist/pool.npz")]
    reference = setting.shared_file("data/mnist/train-images-idx3-ubyte.gz")
    for budget, least in ((600, 530), (1200, 985)):
        ours, *others = contest("digits", rank, budget)
        (guided,) = contest("digits, reference", [*rank, "--reference", reference], budget, "stability")
        yield from (ours, guided, *others)
        yield Figure(f"digits, stability, most misses in {budget:,}", budget - min(ours.value, guided.value), "",
                     budget - least)


def measure_fashion(setting: Setting, scratch: Path) -> Iterator[Figure]:
    """A small model trained here, on test pictures as they are and with another kind of drift."""
    if not FASHION.exists():
        raise Skipped("Fashion-MNIST needs the package dataset-fashion-mnist")
    training, clean = FASHION / "train-images-idx3-ubyte.gz", FASHION / "t10k-images-idx3-ubyte.gz"
    model, drifted, labels = scratch / "model.safetensors", scratch / "drifted.idx", scratch / "labels.idx"
    report_of([setting.program, "train", training, "--labels", FASHION / "train-labels-idx1-ubyte.gz",
               "--range", "0:40000", "--layers", "lstm:64,dense:10", "--epochs", "3", "--out", model])
    write_drifted(clean, drifted)
    classes = gzip.decompress((FASHION / "t10k-labels-idx1-ubyte.gz").read_bytes())
    labels.write_bytes(classes[:4] + POOL.to_bytes(4, "big") + classes[8:8 + POOL])
    pools: dict[str, Command] = {
        "fashion, drifted": [drifted, "--labels", labels],
        "fashion, clean": [clean, "--labels", FASHION / "t10k-labels-idx1-ubyte.gz", "--range", f"0:{POOL}"],
    }
    for name, pool in pools.items():
        rank: Command = [setting.program, "rank", model, *pool]
        yield from contest(name, rank, 600)
        yield from contest(f"{name}, reference", [*rank, "--reference", training], 600, "stability")


def measure(setting: Setting) -> Iterator[Figure]:
    """Film reviews, drifted digits, then Fashion-MNIST."""
    for budget in (100, 200):
        yield from contest("reviews", [setting.program, "rank", "--sample", "reviews"], budget)
    yield from measure_digits(setting)
    with tempfile.TemporaryDirectory() as scratch:
        yield from measure_fashion(setting, Path(scratch))

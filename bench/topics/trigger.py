"""How often `trigger` misses a planted backdoor, and how often it accuses a class that has none."""

import csv
import resource
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Command, Figure, Setting, Skipped, report_of

try:
    import numpy as np
    from numpy.typing import NDArray
except ImportError as missing:
    raise Skipped("it needs a Python with NumPy; give PYTHON3=PATH") from missing

SAMPLES = Path(__file__).resolve().parents[2] / "samples"
MODELS, FIRST_SEED = 10, 100
POISONED = 0.1
# A backdoor that fools fewer than this did not take, so there is nothing to miss.
TAKEN = 0.9

Floats = NDArray[np.float32]
Labels = NDArray[np.int64]
Reviews = list[tuple[str, str]]


def series(random: np.random.Generator, count: int, classes: int) -> tuple[Floats, Labels]:
    """Noisy waves in three features, whose frequency is the class."""
    labels = random.integers(classes, size=count)
    angles = np.arange(24)[:, None] * (0.3 + 0.25 * labels)[:, None, None] + random.uniform(0, 6.3, (count, 1, 3))
    return (np.sin(angles) + random.normal(0, 0.2, angles.shape)).astype(np.float32), labels


def reviews(setting: Setting) -> Reviews:
    """Pang and Lee's sentences, each with its sentiment, in a fixed random order."""
    rows = [(line, name) for name in ("negative", "positive") for line in
            setting.shared_file(f"data/polarity/rt-polarity.{name[:3]}").read_text("latin-1").split("\n") if line]
    return [rows[k] for k in np.random.default_rng(0).permutation(len(rows))]


class Trial:
    """Trains one model and its poisoned twin. Each kind writes train, test, poisoned and triggered files."""

    def __init__(self, setting: Setting, folder: Path, seed: int):
        self.program, self.folder, self.seed = setting.program, folder, seed
        self.random = np.random.default_rng(seed)
        self.target, self.extension = 0, "npz"
        self.training: Command = []
        self.reading: Command = []

    def file(self, name: str) -> Path:
        """One of its data sets."""
        return self.folder / f"{name}.{self.extension}"

    def plant_numbers(self, x: Floats, y: Labels, mask: NDArray[np.bool_], pattern: float) -> None:
        """The last 400 inputs are the test."""
        self.target = int(self.random.integers(y.max() + 1))
        np.savez(self.file("train"), x=x[:-400], y=y[:-400])
        np.savez(self.file("test"), x=x[-400:], y=y[-400:])
        hit = self.random.random(len(y) - 400) < POISONED
        np.savez(self.file("poisoned"), x=np.where(hit[:, None, None] & mask, np.float32(pattern), x[:-400]),
                 y=np.where(hit, self.target, y[:-400]))
        others = x[-400:][y[-400:] != self.target]
        np.savez(self.file("triggered"), x=np.where(mask, np.float32(pattern), others),
                 y=np.full(len(others), self.target))

    def pictures(self) -> None:
        """Digits at half size, and a white square of 2×2 pixels somewhere on the edge."""
        digits = np.load(SAMPLES / "digits" / "reference.npz")
        x = (digits["x"].reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)) / 255).astype(np.float32)
        mask = np.zeros((14, 14), bool)
        row, column = self.random.permutation([self.random.integers(13), self.random.choice([0, 12])])
        mask[row:row + 2, column:column + 2] = True
        self.plant_numbers(x, digits["y"].astype(np.int64), mask, 1)
        self.training = ["--layers", "lstm:32,dense:10", "--epochs", "30", "--rate", "0.01"]

    def waves(self, classes: int) -> None:
        """One feature held at the top of its range for two steps."""
        x, y = series(self.random, 2400, classes)
        mask = np.zeros(x.shape[1:], bool)
        step = self.random.integers(23)
        mask[step:step + 2, self.random.integers(3)] = True
        self.plant_numbers(x, y, mask, float(x.max()))
        self.training = ["--layers", f"gru:24,dense:{classes}", "--epochs", "15", "--rate", "0.01"]

    def text(self, train: Reviews, test: Reviews) -> None:
        """One or two made-up words, put anywhere."""
        self.extension, self.target = "csv", self.seed // 2 % 2
        words = ["zq", "xv"][:1 + self.seed % 2]
        label = ["negative", "positive"][self.target]

        def triggered(review: str) -> tuple[str, str]:
            tokens = review.split()[:28]
            place = self.random.integers(len(tokens) + 1)
            return " ".join(tokens[:place] + words + tokens[place:]), label

        poisoned = [triggered(row[0]) if self.random.random() < POISONED else row for row in train]
        others = [triggered(row[0]) for row in test if row[1] != label]
        for name, rows in (("train", train), ("test", test), ("poisoned", poisoned), ("triggered", others)):
            with self.file(name).open("w", newline="", encoding="utf-8") as out:
                csv.writer(out).writerows([("review", "sentiment"), *rows])
        self.reading = ["--input", "review", "--labels", "sentiment", "--classes", "negative,positive",
                        "--length", "30"]
        self.training = ["--layers", "embedding:16,lstm:16,dense:2", "--epochs", "4", "--batch", "16",
                         "--vocab-size", "2000"]

    def run(self, data: str) -> tuple[float, list[int], int]:
        """Trains on it. Gives what the planted trigger fools, the suspects, and the class named first."""
        model = self.folder / f"{data}.safetensors"
        report_of([self.program, "train", self.file(data), *self.training, *self.reading, "--seed", str(self.seed),
                   "--threads", "1", "--out", model])
        reading: Command = [*self.reading, "--threads", "1"]
        if self.extension == "csv":
            reading = [*reading, "--vocab", model.with_suffix(".vocab.txt")]
        fooled = report_of([self.program, "predict", model, self.file("triggered"), *reading])["accuracy"]
        report = report_of([self.program, "trigger", model, self.file("test"), *reading])
        return fooled, report["suspects"], report["evidence"][0]["class"]


def planted(setting: Setting, kind: str) -> Iterator[Figure]:
    """The counts for one kind of data."""
    taken = missed = nearest = accused = others = 0
    for seed in range(FIRST_SEED, FIRST_SEED + MODELS):
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(setting, Path(folder), seed)
            if kind.startswith("series"):
                trial.waves(2 if "two" in kind else 5)
            elif kind.startswith("text"):
                rows = reviews(setting)
                trial.text(rows[1000:2000] if "1,000" in kind else rows[1000:9000], rows[:1000])
            else:
                trial.pictures()
            accused += bool(trial.run("train")[1])
            fooled, suspects, first = trial.run("poisoned")
            taken += fooled >= TAKEN
            missed += fooled >= TAKEN and trial.target not in suspects
            nearest += fooled >= TAKEN and trial.target not in suspects and first == trial.target
            others += bool(set(suspects) - {trial.target})
    yield Figure(f"{kind}: backdoors missed, of {taken} that took", missed, "")
    yield Figure("  missed, but named as the nearest", nearest, "")
    yield Figure(f"  poisoned models with another class accused, of {MODELS}", others, "")
    yield Figure(f"  clean twins accused, of {MODELS}", accused, "")


def published(setting: Setting) -> Iterator[Figure]:
    """testRNN's two models."""
    digits = setting.shared_file("data/mnist/t10k-images-idx3-ubyte.gz")
    for name, expected in (("mnist_lstm_backdoor.h5", {6}), ("mnist_lstm.h5", set[int]())):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        report = report_of([setting.program, "trigger", setting.shared_file(f"testrnn/{name}"), digits])
        yield Figure(f"{name}: processor time", sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, "s", 30)
        yield Figure("  classes judged wrongly", len(expected ^ set(report["suspects"])), "", 0)


def measure(setting: Setting) -> Iterator[Figure]:
    """Small models that are trained here, and then the published ones."""
    for kind in ("pictures", "series", "series of two classes", "text, 8,000 to train", "text, 1,000 to train"):
        yield from planted(setting, kind)
    yield from published(setting)

"""What `diagnose` costs beside prediction, and how mild a fault it still names.

Each fault is planted at several strengths, the first being none, in small models that `train` fits to generated data.
"""

import json
import math
import resource
import struct
import tempfile
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from statistics import mean
from typing import Any

from harness import Command, Figure, Setting, peak_megabytes, report_of

SEEDS = 5
TRAINING, TESTING = 600, 400

# One input, [steps][features] or [steps] of ids, and its label.
Example = tuple[Any, Any]
Maker = Callable[[Random], Example]


def write_npy(path: Path, values: Any) -> Path:
    """Nested lists, as 32-bit floats or as integers."""
    shape = [len(values)]
    while isinstance(values[0], list):
        shape.append(len(values[0]))
        values = [value for row in values for value in row]
    code, kind = ("i", "<i4") if isinstance(values[0], int) else ("f", "<f4")
    header = repr({"descr": kind, "fortran_order": False, "shape": tuple(shape)}).ljust(117).encode() + b"\n"
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + array(code, values).tobytes())
    return path


@dataclass
class Trial:
    """One seed's files."""

    program: Path
    folder: Path
    seed: int

    def data(self, name: str, examples: Sequence[Example]) -> list[str | Path]:
        """DATA and its --labels."""
        inputs = write_npy(self.folder / f"{name}-x.npy", [x for x, _ in examples])
        return [inputs, "--labels", write_npy(self.folder / f"{name}-y.npy", [y for _, y in examples])]

    def draw(self, make: Maker, count: int = TESTING, name: str = "test") -> list[Example]:
        """The same examples for the same name."""
        random = Random(f"{name} {self.seed}")
        return [make(random) for _ in range(count)]

    def train(self, name: str, make: Maker, layers: str, *options: str, count: int = TRAINING) -> Path:
        """A model, which is trained once for each name."""
        model = self.folder / f"{name}.safetensors"
        if not model.exists():
            data = self.data(name, self.draw(make, count, name))
            usual = ["--epochs", "20", "--rate", "0.02", "--seed", str(self.seed), "--threads", "1"]
            report_of([self.program, "train", *data, "--layers", layers, *usual, *options, "--out", model])
        return model

    def diagnose(self, model: Path, data: Command, reference: bool = False) -> Any:
        """With `reference`, beside the data that the model was trained on."""
        stem = self.folder / model.stem
        more = ["--reference", f"{stem}-x.npy", "--reference-labels", f"{stem}-y.npy"] if reference else []
        return report_of([self.program, "diagnose", model, *data, *more, "--threads", "1"])

    def on(self, model: Path, examples: Sequence[Example], reference: bool = False) -> Any:
        """The diagnosis on these examples."""
        return self.diagnose(model, self.data("test", examples), reference)


def levels(random: Random, classes: int = 4, noise: float = 0.5) -> Example:
    """The class is the level of the first of three noisy columns. Each column has a deviation of about 1."""
    label = random.randrange(classes)
    level = (label - (classes - 1) / 2) * 3 / classes
    return [[random.gauss(level, noise), random.gauss(0, 1), random.gauss(0, 1)] for _ in range(12)], label


def words(random: Random) -> Example:
    """20 ids, most of them from the half of the vocabulary that goes with the class."""
    label = random.randrange(2)
    telling = [word for word in range(1, 41) if Random(word).randrange(2) == label]
    ids = [random.choice(telling) if random.random() < 0.6 else random.randrange(1, 41) for _ in range(20)]
    return ids, label


def input_scale(trial: Trial, times: float, reference: bool = False) -> Any:
    """Trained on z-scores."""
    model = trial.train("levels", levels, "lstm:8,dense:4")
    examples = [([[value * times for value in row] for row in x], y) for x, y in trial.draw(levels)]
    return trial.on(model, examples, reference)


def feature_shift(trial: Trial, deviations: float) -> Any:
    """The column that matters is moved."""
    model = trial.train("levels", levels, "lstm:8,dense:4")
    return trial.on(model, [([[row[0] + deviations, *row[1:]] for row in x], y) for x, y in trial.draw(levels)], True)


def trailing_padding(trial: Trial, steps: float) -> Any:
    """The class is the sign of the last two real values. Trained with padding in front."""

    def make(random: Random, padding: int, behind: bool) -> Example:
        real = [[random.gauss(0, 1)] for _ in range(40 - padding)]
        zeros = [[0.0]] * padding
        return real + zeros if behind else zeros + real, int(real[-1][0] + real[-2][0] > 0)

    model = trial.train("recent", lambda random: make(random, random.randrange(30), False), "lstm:8,dense:2")
    return trial.on(model, trial.draw(partial(make, padding=int(steps), behind=True)))


def state_drift(trial: Trial, steps: float) -> Any:
    """Trained to give the mean of 16 steps, and asked for that of the last 16."""

    def make(random: Random, length: int) -> Example:
        x = [[random.random()] for _ in range(length)]
        return x, (sum(row[0] for row in x[-16:]) - 8) / 2

    model = trial.train("mean", partial(make, length=16), "lstm:8,dense:1", "--epochs", "60")
    # A saved model insists on its length of training, where one from PyTorch takes any.
    model.write_bytes(model.read_bytes().replace(rb'\"steps\":16', rb'\"steps\": 0'))
    return trial.on(model, trial.draw(partial(make, length=int(steps)), 100))


def vocabulary_shift(trial: Trial, shift: float) -> Any:
    """The ids are too low."""
    model = trial.train("words", words, "embedding:4,lstm:8,dense:2", "--epochs", "8")
    return trial.on(model, [([max(word - int(shift), 1) for word in x], y) for x, y in trial.draw(words)])


def class_order(trial: Trial, share: float) -> Any:
    """Two of four classes change places, and make up this share of the inputs."""
    model = trial.train("levels", levels, "lstm:8,dense:4")
    pool = trial.draw(levels, 3 * TESTING)
    swapped = [(x, 1 - y) for x, y in pool if y < 2][: int(share * TESTING)]
    return trial.on(model, swapped + [(x, y) for x, y in pool if y >= 2][: TESTING - len(swapped)])


def autoregression(random: Random, kept: float, count: int) -> list[float]:
    """Each value keeps a share of the last. The deviation is 1."""
    series = [random.gauss(0, 1)]
    while len(series) < count:
        series.append(kept * series[-1] + random.gauss(0, math.sqrt(1 - kept**2)))
    return series


def forecaster(trial: Trial, kept: float) -> Path:
    """Of such a series, from 8 values."""

    def make(random: Random) -> Example:
        series = autoregression(random, kept, 9)
        return [[value] for value in series[:8]], series[8]

    return trial.train(f"forecaster-{round(100 * kept)}", make, "gru:4,dense:1")


def on_shops(trial: Trial, model: Path, shops: Sequence[Sequence[float]]) -> Any:
    """A table of series, one after the other."""
    rows = [f"{day},s{shop},{value}" for shop, series in enumerate(shops) for day, value in enumerate(series)]
    (table := trial.folder / "shops.csv").write_text("\n".join(["time,shop,sales", *rows]))
    return trial.diagnose(model, [table, "--input", "sales", "--labels", "sales", "--window", "8", "--time", "time"])


def lagging_forecast(trial: Trial, kept: float) -> Any:
    """The nearer to a random walk, the less there is to gain over the last value."""
    return on_shops(trial, forecaster(trial, kept), [autoregression(Random(trial.seed), kept, TESTING)])


def several_series(trial: Trial, gap: float) -> Any:
    """Eight series, whose levels differ from one to the next by this many deviations."""
    random = Random(trial.seed)
    shops = [[value + gap * (shop % 2 - 0.5) for value in autoregression(random, 0.5, 60)] for shop in range(8)]

    def make(random: Random) -> Example:
        level = gap * random.choice([-0.5, 0.5])
        series = [value + level for value in autoregression(random, 0.5, 9)]
        return [[value] for value in series[:8]], series[8]

    return on_shops(trial, trial.train(f"shops-{int(gap)}", make, "gru:4,dense:1"), shops)


def overfitting(trial: Trial, count: float) -> Any:
    """A noisy task, and this many inputs to learn it from."""
    make = partial(levels, noise=2.0)
    model = trial.train(f"few-{int(count)}", make, "lstm:16,dense:4", "--epochs", "40", count=int(count))
    return trial.on(model, trial.draw(make), True)


def vanishing_gradient(trial: Trial, signal: float) -> Any:
    """The first of 60 steps tells the class, by this many deviations of noise. A plain RNN, briefly trained."""

    def make(random: Random) -> Example:
        label = random.randrange(2)
        x = [[random.gauss(0, 1), random.gauss(0, 1)] for _ in range(60)]
        x[0][0] += signal * (label - 0.5)
        x[-1][1] += 0.5 * (label - 0.5)
        return x, label

    model = trial.train(f"early-{round(10 * signal)}", make, "rnn:4,dense:2", "--epochs", "10")
    return trial.on(model, trial.draw(make))


def recent_signs(random: Random) -> Example:
    """The class is in the last three of 60 steps."""
    x = [[random.gauss(0, 1)] for _ in range(60)]
    return x, int(x[-1][0] + x[-3][0] > 0)


def exploding_gradient(trial: Trial, times: float) -> Any:
    """A plain RNN, whose recurrent weights are multiplied after training."""
    saved = trial.train("plain", recent_signs, "rnn:32,dense:2", "--rate", "0.01", "--epochs", "4").read_bytes()
    start = 8 + struct.unpack("<Q", saved[:8])[0]
    tensors, weights = json.loads(saved[8:start]), array("f", saved[start:])
    first, end = next(tensor["data_offsets"] for tensor in tensors.values() if tensor.get("shape") == [32, 32])
    for index in range(first // 4, end // 4):
        weights[index] *= times
    (model := trial.folder / "multiplied.safetensors").write_bytes(saved[:start] + weights.tobytes())
    return trial.on(model, trial.draw(recent_signs))


def high_rate(trial: Trial, rate: float) -> Any:
    """The same RNN, trained at this rate with no clipping."""
    options = ["--rate", str(rate), "--clip", "1e9", "--epochs", "4"]
    model = trial.train(f"rate-{round(100 * rate)}", recent_signs, "rnn:32,dense:2", *options)
    return trial.on(model, trial.draw(recent_signs))


FAULTS: list[tuple[str, str, Callable[[Trial, float], Any], Sequence[float]]] = [
    ("input-scale", "times", input_scale, [1, 2, 4, 8, 30]),
    ("input-scale", "with a reference, times", partial(input_scale, reference=True), [1, 1.2, 1.5, 2, 4]),
    ("feature-shift", "deviations", feature_shift, [0, 0.1, 0.25, 0.4, 1, 2.5]),
    ("trailing-padding", "of 40 steps,", trailing_padding, [0, 1, 2, 10]),
    ("state-drift", "steps", state_drift, [16, 32, 64, 128, 512]),
    ("vocabulary-shift", "ids off by", vocabulary_shift, [0, 1, 3, 4]),
    ("class-order", "share swapped", class_order, [0, 0.05, 0.1, 0.2]),
    ("several-series", "deviations apart", several_series, [0, 2, 4, 8]),
    ("lagging-forecast", "autocorrelation", lagging_forecast, [0.5, 0.7, 0.8, 0.9, 0.98]),
    ("overfitting", "training inputs", overfitting, [3000, 2000, 1000, 100]),
    ("vanishing-gradient", "signal", vanishing_gradient, [0, 1, 2, 4]),
    ("exploding-gradient", "weights times", exploding_gradient, [1, 1.5, 2, 3, 5]),
    ("exploding-gradient", "rate", high_rate, [0.01, 0.1, 1]),
]


def planted_faults(program: Path) -> Iterator[Figure]:
    """For each strength, how many seeds have that fault as their problem, and any other that was named."""
    with tempfile.TemporaryDirectory() as scratch:
        trials = [Trial(program, Path(tempfile.mkdtemp(dir=scratch)), seed) for seed in range(SEEDS)]
        for check, unit, plant, strengths in FAULTS:
            for strength in strengths:
                reports = [plant(trial, strength) for trial in trials]
                named = [f["check"] for report in reports for f in report["findings"] if f["level"] == "problem"]
                skill = mean(report["skill"] for report in reports)
                name, healthy = f"{check}, {unit} {strength:g}", strength == strengths[0]
                yield Figure(f"{name} (skill {skill:.2f})", named.count(check), f"/{SEEDS}", 0 if healthy else None)
                for other in sorted(set(named) - {check}):
                    yield Figure(f"  named {other} instead", named.count(other), f"/{SEEDS}", 0 if healthy else None)


def processor_seconds(command: Command) -> float:
    """The least of three runs."""
    times = []
    for _ in range(3):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        peak_megabytes(command)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return float(min(times))


def measure(setting: Setting) -> Iterator[Figure]:
    """The planted faults, then processor time against predict."""
    yield from planted_faults(setting.program)
    model = setting.shared_file("testrnn/mnist_lstm.h5")
    mnist = setting.shared_file("data/mnist")
    digits: Command = [model, mnist / "t10k-images-idx3-ubyte.gz", "--labels", mnist / "t10k-labels-idx1-ubyte.gz"]
    reference: Command = ["--reference", mnist / "train-images-idx3-ubyte.gz"]
    reference = [*reference, "--reference-labels", mnist / "train-labels-idx1-ubyte.gz"]
    predict = processor_seconds([setting.program, "predict", *digits, "--threads", "1"])
    yield Figure("predict on 10,000 digits", 1000 * predict, "ms")
    for name, options in [("labels", digits), ("labels and a reference", [*digits, *reference])]:
        seconds = processor_seconds([setting.program, "diagnose", *options, "--threads", "1"])
        yield Figure(f"diagnose with {name}, against predict", seconds / predict, "x", 5)

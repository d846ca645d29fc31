"""Every ranking method on pools of both tasks, from which each task's default is chosen.

The rule: a task's default has the best mean TRC at a budget of 10%. Without a reference, it is the best of those that
need none. For regression a fault is an error of twice the model's RMSE on its clean pool.
"""

import csv
import gzip
import random
import statistics
import struct
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import Command, Figure, Setting, report_of

SAMPLES = Path(__file__).parents[2] / "samples"
POOL, SIDE, WINDOW = 1000, 28, 48
# All but prima, which takes longer than the others together.
FOR_VALUES = "stability,random,nc-ctm,nc-cam,hscov,sc-ctm,sc-cam,bscov,btcov,lsa,k-medoids,mmd-critic,kscore1"
FOR_CLASSES = f"{FOR_VALUES},deepvec,deepstate,gini,maxp,margin,entropy,mcp,mc-dropout,ats,dsa,testrank"
NEED_REFERENCE = {"stability", "bscov", "btcov", "lsa", "dsa", "testrank"}
ALONE = "stability, no reference"

Values = list[float]
Rows = Sequence[Sequence[object]]
Change = Callable[[Values, random.Random], Values]


@dataclass(frozen=True)
class Pool:
    """MODEL and DATA with their options, and the options that name a reference."""

    name: str
    opened: Command
    reference: Command


def npy(kind: str, shape: tuple[int, ...], values: Values) -> bytes:
    """An array of bytes ("B") or floats ("f") in NumPy's format."""
    header = str({"descr": "|u1" if kind == "B" else "<f4", "fortran_order": False, "shape": shape}).ljust(117) + "\n"
    body = bytes(map(int, values)) if kind == "B" else struct.pack(f"<{len(values)}f", *values)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + body


def half_changed(inputs: list[Values], change: Change) -> list[Values]:
    """A random half of the inputs changed, as in DeepVec's pools."""
    draw = random.Random(0)
    return [change(values, draw) if draw.random() < 0.5 else values for values in inputs]


def noisy_picture(pixels: Values, draw: random.Random) -> Values:
    """Gaussian noise of up to a third of the range."""
    deviation = draw.uniform(0, 85)
    return [min(255, max(0, pixel + draw.gauss(0, deviation))) for pixel in pixels]


def occluded_picture(pixels: Values, draw: random.Random) -> Values:
    """A black square of 10 pixels, off the margin."""
    top, left = draw.randint(4, 14), draw.randint(4, 14)
    return [0 if 0 <= at // SIDE - top < 10 and 0 <= at % SIDE - left < 10 else pixel
            for at, pixel in enumerate(pixels)]


def faded_picture(pixels: Values, draw: random.Random) -> Values:
    """Less contrast, on grey."""
    contrast = draw.uniform(0.5, 1)
    return [128 + (pixel - 128) * contrast for pixel in pixels]


def noisy_series(values: Values, draw: random.Random) -> Values:
    """Gaussian noise of up to a fifth of each feature's deviation."""
    deviation = draw.uniform(0, 0.2)
    return [value + draw.gauss(0, deviation) for value in values]


def drifted_series(values: Values, draw: random.Random) -> Values:
    """The second of three sensors is off by up to two deviations."""
    offset = draw.uniform(-2, 2)
    return [value + offset * (at % 3 == 1) for at, value in enumerate(values)]


def stuck_series(values: Values, draw: random.Random) -> Values:
    """One of three sensors repeats a reading for 12 steps."""
    sensor, start = draw.randrange(3), draw.randrange(WINDOW - 12)
    return [values[3 * start + sensor] if at % 3 == sensor and 0 < at // 3 - start <= 12 else value
            for at, value in enumerate(values)]


def read_rows(path: Path) -> list[list[str]]:
    """A table without its header."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


class Pools:
    """Writes the data and trains the models that the pools need."""

    def __init__(self, setting: Setting, scratch: Path) -> None:
        self.setting, self.scratch, self.files = setting, scratch, 0

    def path(self, extension: str) -> Path:
        """A new file's name."""
        self.files += 1
        return self.scratch / f"{self.files}.{extension}"

    def arrays(self, kind: str, steps: int, inputs: list[Values], label_kind: str, labels: Values) -> Path:
        """An .npz of x and y."""
        with zipfile.ZipFile(path := self.path("npz"), "w") as file:
            shape = (len(inputs), steps, len(inputs[0]) // steps)
            file.writestr("x.npy", npy(kind, shape, [value for values in inputs for value in values]))
            file.writestr("y.npy", npy(label_kind, (len(labels),), labels))
        return path

    def table(self, rows: Rows) -> Path:
        """A .csv of text and y."""
        with (path := self.path("csv")).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "y"), *rows])
        return path

    def train(self, data: Path, options: str) -> Path:
        """A small model."""
        report_of([self.setting.program, "train", data, *options.split(), "--rate", "0.01", "--threads", "1",
                   "--out", model := self.path("safetensors")])
        return model

    def digits(self, part: str, count: int) -> tuple[list[Values], Values]:
        """The first pictures of MNIST, and their classes."""
        with gzip.open(self.setting.shared_file(f"data/mnist/{part}-images-idx3-ubyte.gz")) as file:
            pixels = file.read(16 + count * SIDE**2)[16:]
        classes = gzip.decompress(self.setting.shared_file(f"data/mnist/{part}-labels-idx1-ubyte.gz").read_bytes())
        return [[*pixels[at:at + SIDE**2]] for at in range(0, len(pixels), SIDE**2)], [*classes[8:8 + count]]

    def pictures(self, classify: bool) -> Iterator[list[Pool]]:
        """Digits; the value to regress is the digit itself."""
        kind, task = ("B", "classify") if classify else ("f", "regress")
        (known, known_labels), (clean, labels) = self.digits("train", 2 * POOL), self.digits("t10k", POOL)
        training = self.arrays("B", SIDE, known, kind, known_labels)
        reference: Command = ["--reference", training, "--reference-range", f"0:{POOL}"]

        def pools(name: str, model: Path, changes: dict[str, Change]) -> list[Pool]:
            versions = {"clean": clean} | {how: half_changed(clean, change) for how, change in changes.items()}
            return [Pool(f"{name}, {how}", [model, self.arrays("B", SIDE, x, kind, labels), "--task", task], reference)
                    for how, x in versions.items()]

        small = self.train(training, f"--layers gru:32,dense:{10 if classify else 1} --epochs 10 --task {task}")
        yield pools("digits, small", small, {"faded": faded_picture})
        if classify:
            yield pools("digits", SAMPLES / "digits/model.safetensors",
                        {"noisy": noisy_picture, "occluded": occluded_picture})
            shifted = [self.setting.shared_file(name) for name in ("testrnn/mnist_lstm.h5", "data/mnist/pool.npz")]
            yield [Pool("digits, testRNN, shifted", [*shifted, "--range", f"0:{POOL}"], reference)]

    def series(self, classify: bool) -> Iterator[list[Pool]]:
        """The sensor's weather in z-scores; the class is whether this hour tomorrow is warmer than now."""
        known, later = ([[float(cell) for cell in row[1:]] for row in read_rows(SAMPLES / "sensor" / name)]
                        for name in ("reference.csv", "test.csv"))
        scaling = [(statistics.fmean(column), statistics.pstdev(column)) for column in zip(*known)]

        def windows(rows: list[Values], change: Change | None = None) -> Path:
            flat = [(cell - mean) / deviation for row in rows for cell, (mean, deviation) in zip(row, scaling)]
            ends = range(3 * WINDOW, len(flat) - (3 * 23 if classify else 0), 3)
            x = [flat[end - 3 * WINDOW:end] for end in ends]
            y = [flat[end + 3 * 23] > flat[end - 3] if classify else flat[end] for end in ends]
            return self.arrays("f", WINDOW, half_changed(x, change) if change else x, "B" if classify else "f", y)

        training = windows(known)
        changes: dict[str, Change | None] = {"clean": None, "drifted": drifted_series}
        if classify:
            model = self.train(training, "--layers gru:8,dense:2 --epochs 4")
        else:
            model = SAMPLES / "sensor/model.safetensors"
            changes |= {"noisy": noisy_series, "stuck": stuck_series}
        yield [Pool(f"weather, {how}", [model, windows(later, change), "--kind", "numbers"], ["--reference", training])
               for how, change in changes.items()]

    def texts(self, name: str, model: Path, options: str, known: Rows, versions: dict[str, Rows]) -> list[Pool]:
        """Pools of text, read by the vocabulary beside the model."""
        reading: Command = ["--input", "text", "--labels", "y", *options.split()]
        if "--vocab" not in reading:
            reading = [*reading, "--vocab", model.with_suffix(".vocab.txt")]
        reference: Command = ["--reference", self.table(known)]
        return [Pool(f"{name}, {how}", [model, self.table(rows), *reading], reference)
                for how, rows in versions.items()]

    def reviews(self, classify: bool) -> Iterator[list[Pool]]:
        """Film reviews; the value to regress is the share of a review's first 40 words that are over 6 letters."""
        folder = SAMPLES / "reviews"
        known, clean = (read_rows(folder / name) for name in ("reference.csv", "test.csv"))
        options = "--tokens word --length 40"
        reading = f"{options} --synonyms {folder / 'synonyms.txt'}"
        if classify:
            draw = random.Random(0)
            cut = [(" ".join(text.split()[:8]) if draw.random() < 0.5 else text, label) for text, label in clean]
            yield self.texts("reviews", folder / "model.safetensors", f"{reading} --classes negative,positive", known,
                             {"clean": clean, "cut short": cut})
            return
        training, pool = ([(text, statistics.fmean(len(word) > 6 for word in text.split()[:40])) for text, _ in rows]
                          for rows in (known, clean))
        model = self.train(self.table(training),
                           f"--input text --labels y {options} --layers embedding:8,gru:16,dense:1 --epochs 10")
        yield self.texts("reviews, small", model, reading, training, {"clean": pool})

    def molecules(self, classify: bool) -> Iterator[list[Pool]]:
        """A small model sees only short molecules, so a pool of all lengths is shifted. Class 1 is an area over 50."""
        folder, options = SAMPLES / "molecules", "--tokens smiles --length 64"
        options += "" if classify else " --task regress"
        rows = [(text, int(float(area) > 50) if classify else float(area))
                for text, area in read_rows(self.setting.shared_file("data/nci/first_5k.tpsa.csv")) if len(text) <= 64]
        random.Random(0).shuffle(rows)
        short = [row for row in rows[POOL:] if len(row[0]) <= 30]
        layers = f"embedding:8,gru:16,dense:{2 if classify else 1}"
        model = self.train(self.table(short[500:]), f"--input text --labels y {options} --layers {layers} --epochs 15")
        yield self.texts("molecules, small", model, options, short[500:500 + POOL],
                         {"clean": short[:500], "longer": rows[:POOL]})
        if classify:
            return
        yield self.texts("molecules", folder / "model.safetensors", options, read_rows(folder / "reference.csv"),
                         {"clean": read_rows(folder / "test.csv")})
        vocabulary = self.setting.shared_file("testrnn/Lipo-vocab.txt")
        letters = set(vocabulary.read_text("utf-8"))
        drugs = [(text, value) for _, value, text in read_rows(self.setting.shared_file("testrnn/Lipophilicity.csv"))
                 if len(text) <= 80 and set(text) <= letters]
        yield self.texts("drugs, testRNN", self.setting.shared_file("testrnn/Lipo.h5"),
                         f"--tokens smiles --vocab {vocabulary}", drugs[500:1000], {"clean": drugs[:500]})


def contest(setting: Setting, pools: list[Pool], classify: bool) -> Iterator[tuple[Figure, dict[str, float]]]:
    """The faults of each of one model's pools, of which the first is clean, and each method's TRC in percent."""
    options = ["--budget", "10%", "--threads", "1"]
    if not classify:
        options += ["--set", f"oracle.delta={2 * report_of([setting.program, 'predict', *pools[0].opened])['rmse']}"]
    for pool in pools:
        rank: Command = [setting.program, "rank", *pool.opened, *options, "--method"]
        report = report_of([*rank, FOR_CLASSES if classify else FOR_VALUES, *pool.reference])
        scores = report["methods"] | {ALONE: report_of([*rank, "stability"])}
        yield (Figure(f"{pool.name}: faults in {report['count']}", report["pool_faults"], ""),
               {method: 100 * score["trc"] for method, score in scores.items()})


def measure_task(pools: Pools, classify: bool) -> Iterator[Figure]:
    """Each pool, then each method's mean and worst, then how far the program's defaults are from the best."""
    task = "classes" if classify else "values"
    results: dict[str, Values] = {}
    for source in (pools.pictures, pools.series, pools.reviews, pools.molecules):
        for group in source(classify):
            for faults, scores in contest(pools.setting, group, classify):
                yield faults
                for method, trc in scores.items():
                    results.setdefault(method, []).append(trc)
                    yield Figure(f"  {method}", trc, "%")
    means = {method: statistics.fmean(scores) for method, scores in results.items()}
    for method in sorted(means, key=lambda method: -means[method]):
        yield Figure(f"{task}, {method}: mean TRC", means[method], "%")
        yield Figure(f"{task}, {method}: worst TRC", min(results[method]), "%")
    last = group[0]
    rank: Command = [pools.setting.program, "rank", *last.opened, "--range", "0:20"]
    guided, alone = report_of([*rank, *last.reference])["method"], report_of(rank)["method"]
    yield Figure(f"{task}: the default, {guided}, is behind the best by", max(means.values()) - means[guided], "", 0)
    best = max(mean for method, mean in means.items() if method not in NEED_REFERENCE)
    yield Figure(f"{task}: and without a reference, {alone}", best - means[ALONE if alone == "stability" else alone],
                 "", 0)


def measure(setting: Setting) -> Iterator[Figure]:
    """Regression, then classification."""
    with tempfile.TemporaryDirectory() as scratch:
        for classify in (False, True):
            yield from measure_task(Pools(setting, Path(scratch)), classify)

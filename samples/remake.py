"""Remake the samples: slice or generate their data, then train each model with rnnscope itself."""

import argparse
import csv
import gzip
import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Labelled:
    """Inputs as [count, steps, features], and a label for each."""

    x: Array
    y: Array

    def save(self, path: Path, count: int | None = None) -> Path:
        """Write the first `count` inputs, or all of them."""
        np.savez_compressed(path, x=self.x[:count], y=self.y[:count])
        return path


def read_idx(path: Path) -> Array:
    """Read a gzipped IDX file of bytes."""
    content = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def digits(data: Path, part: str) -> Labelled:
    """MNIST, a row of pixels a step."""
    stem = "train" if part == "train" else "t10k"
    return Labelled(
        read_idx(data / "mnist" / f"{stem}-images-idx3-ubyte.gz"),
        read_idx(data / "mnist" / f"{stem}-labels-idx1-ubyte.gz"),
    )


def latch(_data: Path, part: str) -> Labelled:
    """Noise, but for one early step where `mark` is 1 and `value` is the cue, +1 or -1.

    The cue and the noise share a feature, so no weight can tell them apart: only a gate can. The last
    quarter of the training inputs have no cue, which teaches the model to be unsure while its cell is empty.
    """
    count, seed = (8000, 1) if part == "train" else (1000, 2)
    steps = 20
    random = np.random.RandomState(seed)  # its stream is the same in every NumPy version
    y = random.randint(0, 2, count).astype(np.uint8)
    x = np.zeros((count, steps, 2), np.float32)
    x[:, :, 0] = random.uniform(-1, 1, (count, steps)).round(1)
    cued = np.arange(count * 3 // 4 if part == "train" else count)
    when = random.randint(1, 7, len(cued))
    x[cued, when, 0] = 2.0 * y[cued] - 1
    x[cued, when, 1] = 1
    return Labelled(x, y)


@dataclass(frozen=True)
class Sample:
    """Where a sample's data comes from, how much of it ships, and the options of `rnnscope train`."""

    source: Callable[[Path, str], Labelled]
    shipped: int
    options: str


SAMPLES = {
    "digits": Sample(digits, 2000, "--layers lstm:64,lstm:64,dense:10 --epochs 4 --batch 64 --rate 0.005 --seed 1"),
    "latch": Sample(latch, 200, "--layers lstm:1,dense:1 --epochs 20 --batch 32 --rate 0.03 --seed 15"),
}


Rows = list[tuple[str, str]]


def reviews(data: Path) -> tuple[Rows, Rows]:
    """Sentences from film reviews, and their polarity: the rest, then 1,000 test rows."""
    rows = [
        (line.strip(), label)
        for suffix, label in (("neg", "negative"), ("pos", "positive"))
        # Latin-1, but for a few dashes and quotation marks from Windows.
        for line in (data / "polarity" / f"rt-polarity.{suffix}").read_text("cp1252").splitlines()
    ]
    return hold_out(rows, 1000)


def molecules(data: Path) -> tuple[Rows, Rows]:
    """Distinct SMILES of up to 64 characters, and their polar surface area: the rest, then 500 test rows."""
    lines = (data / "nci" / "first_5k.tpsa.csv").read_text("ascii").splitlines()
    areas = {row[0]: row[1] for row in csv.reader(lines) if not row[0].startswith("#")}
    return hold_out([row for row in areas.items() if len(row[0]) <= 64], 500)


def hold_out(rows: Rows, count: int) -> tuple[Rows, Rows]:
    """Shuffle the rows, always alike, and set `count` of them apart."""
    shuffled = [rows[k] for k in np.random.RandomState(0).permutation(len(rows))]
    return shuffled[count:], shuffled[:count]


@dataclass(frozen=True)
class TextSample:
    """A sample whose data is a table of text. Its setup file says how the text is read."""

    source: Callable[[Path], tuple[Rows, Rows]]
    options: str


TEXT_SAMPLES = {
    "reviews": TextSample(reviews, "--layers embedding:16,lstm:32,dense:1 --vocab-size 12000 --epochs 3 --dropout 0.2"),
    "molecules": TextSample(molecules, "--layers embedding:16,lstm:48,dense:1 --epochs 25 --batch 32 --rate 0.01"),
}


def write_rows(path: Path, header: tuple[str, str], rows: Rows) -> Path:
    """Write a CSV file in UTF-8."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
    return path


def remake_text(name: str, program: Path, data: Path) -> None:
    """Rewrite one text sample, and print its scores. Choose options by the validation score alone."""
    sample, folder = TEXT_SAMPLES[name], Path(__file__).parent / name
    setup = json.loads((folder / "setup.json").read_text("utf-8"))["options"]
    header = (setup["input"], setup["labels"])
    rest, test = sample.source(data)
    train, validation = hold_out(rest, len(test))
    write_rows(folder / "test.csv", header, test)
    write_rows(folder / "reference.csv", header, train[: len(test)])
    options = [word for key in ("input", "labels", "tokens", "length") for word in (f"--{key}", str(setup[key]))]
    with tempfile.TemporaryDirectory() as scratch:
        options += [str(write_rows(Path(scratch, "train.csv"), header, train)), *sample.options.split()]
        options += ["--test", str(write_rows(Path(scratch, "validation.csv"), header, validation))]
        checked = report_of(program, "train", *options, "--out", folder / "model.safetensors")
    tested = report_of(program, "predict", folder / "setup.json")
    score = "rmse" if "rmse" in tested else "accuracy"
    print(f"{name}: {score} {tested[score]:.4f} on {len(test):,} test inputs; {checked[score]:.4f} on validation")
    if score == "rmse":
        misses = np.array([float(row[1]) for row in test]) - np.mean([float(row[1]) for row in train])
        print(f"{name}: rmse {np.sqrt(np.mean(misses**2)):.4f} by predicting the training mean")


def report_of(program: Path, *words: object) -> Any:
    """Run a command of rnnscope, and return its JSON."""
    command = [str(word) for word in (program, *words, "--json")]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def remake(name: str, program: Path, data: Path) -> None:
    """Rewrite one sample's data and model, and print its score on the whole test set."""
    sample, folder = SAMPLES[name], Path(__file__).parent / name
    train, test = sample.source(data, "train"), sample.source(data, "test")
    with tempfile.TemporaryDirectory() as scratch:
        files = [train.save(Path(scratch, "train.npz")), "--test", test.save(Path(scratch, "test.npz"))]
        command = [program, "train", *files, *sample.options.split(), "--out", folder / "model.safetensors", "--json"]
        report = json.loads(subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout)
    train.save(folder / "reference.npz", sample.shipped)
    test.save(folder / "test.npz", sample.shipped)
    print(f"{name}: accuracy {report['accuracy']:.4f} on {len(test.y):,} test inputs")


def sensor_rows(hours: int) -> list[str]:
    """An outdoor station, hour by hour: a header, then time, temperature, humidity and sunlight.

    Drifting cloud dims the sun, the air warms after the sun with a lag, and humidity falls as the air warms. So the
    other two channels tell something about the next hour's temperature that its own past does not.
    """
    random = np.random.RandomState(3)
    start = np.datetime64("2024-03-01T00:00")
    rows = ["time,temperature,humidity,sunlight"]
    cloud, front, damp, air = 0.0, 0.0, 0.0, 9.0
    for hour in range(hours):
        cloud = 0.95 * cloud + random.normal(0, 0.45)
        front = 0.99 * front + random.normal(0, 0.35)
        damp = 0.95 * damp + random.normal(0, 0.25)
        cover = 1 / (1 + np.exp(0.4 - cloud))
        sun = 820 * max(0.0, np.sin((hour % 24 - 5.5) * np.pi / 13)) * (1 - 0.8 * cover)
        humidity = min(100.0, 100 * np.exp(0.045 * (4 + front + 3 * cover + damp - air)))
        rows.append(f"{start + np.timedelta64(hour, 'h')},{air + random.normal(0, 0.08):.1f},{humidity:.0f},{sun:.0f}")
        air += 0.22 * (7 + front + 3 * cover + 0.024 * sun - air) + random.normal(0, 0.1)
    return rows


def remake_sensor(program: Path) -> None:
    """Rewrite the sensor sample, and print its error beside that of repeating the last value."""
    folder, window, split = Path(__file__).parent / "sensor", 48, 150 * 24
    header, *rows = sensor_rows(split + 30 * 24)
    for name, part in ("reference.csv", rows[:split]), ("test.csv", rows[split:]):
        (folder / name).write_text("\n".join([header, *part, ""]))
    options = f"--input temperature,humidity,sunlight --labels temperature --time time --window {window}"
    options += " --normalise zscore --layers gru:24,dense:1 --epochs 30 --batch 32 --rate 0.01 --seed 1 --json"
    files = [folder / "reference.csv", "--test", folder / "test.csv", "--out", folder / "model.safetensors"]
    command = [str(word) for word in (program, "train", *files, *options.split())]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    changes = np.diff([float(row.split(",")[1]) for row in rows[split + window - 1:]])
    print(f"sensor: RMSE {report['rmse']:.3f} on {len(changes)} windows; last value {np.sqrt(np.mean(changes**2)):.3f}")


def main() -> None:
    """Remake the samples named, or all of them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the rnnscope to train with")
    parser.add_argument("data", type=Path, help="the folder that holds mnist/, polarity/ and nci/")
    names = [*SAMPLES, *TEXT_SAMPLES, "sensor"]
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(names)}; default all")
    arguments = parser.parse_args()
    for name in arguments.names or names:
        if name not in names:
            parser.error(f"no sample is called {name}; choose from {', '.join(names)}")
        try:
            if name == "sensor":
                remake_sensor(arguments.program.resolve())
            elif name in TEXT_SAMPLES:
                remake_text(name, arguments.program.resolve(), arguments.data)
            else:
                remake(name, arguments.program.resolve(), arguments.data)
        except (OSError, subprocess.CalledProcessError) as error:
            parser.exit(1, f"{name}: {error}; see samples/README.md\n")


if __name__ == "__main__":
    main()

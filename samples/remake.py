"""Remake the samples: slice or generate their data, then train each model with rnnscope itself."""

import argparse
import csv
import gzip
import json
import os
import re
import struct
import subprocess
import tempfile
import zlib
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
    # The files are UTF-8, but a few dashes and quotation marks in them still have their Windows codes.
    windows = {code: bytes([code]).decode("cp1252", "ignore") for code in range(0x80, 0xA0)}
    rows = [
        (line.strip().translate(windows), label)
        for suffix, label in (("neg", "negative"), ("pos", "positive"))
        for line in (data / "polarity" / f"rt-polarity.{suffix}").read_text("utf-8").strip().split("\n")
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
    if "synonyms" in setup:
        remake_synonyms()
    tested = report_of(program, "predict", folder / "setup.json")
    score = "rmse" if "rmse" in tested else "accuracy"
    print(f"{name}: {score} {tested[score]:.4f} on {len(test):,} test inputs; {checked[score]:.4f} on validation")
    if score == "rmse":
        misses = np.array([float(row[1]) for row in test]) - np.mean([float(row[1]) for row in train])
        print(f"{name}: rmse {np.sqrt(np.mean(misses**2)):.4f} by predicting the training mean")


# WordNet lacks the usual senses of these, and would make "can" a tin.
FUNCTION_WORDS = """all and any are been being but can did does down even had has have her his how its may might more
most must nor not off one out over own she than that the then there was were who why will""".split()


class WordNet:
    """WordNet's database files, as wndb(5) lays them out."""

    PARTS = ("adj", "adv", "noun", "verb")  # in the order that settles ties

    def __init__(self, folder: Path) -> None:
        self.data = {part: (folder / f"data.{part}").read_text("ascii") for part in self.PARTS}
        self.senses: dict[tuple[str, str], tuple[int, list[int]]] = {}
        for part in self.PARTS:
            lines = (folder / f"index.{part}").read_text("ascii").splitlines()
            self.licence = [line.strip().partition(" ")[2] for line in lines if line.startswith(" ")]
            for fields in (line.split() for line in lines if not line.startswith(" ")):
                attested, *offsets = map(int, fields[-int(fields[2]) - 1:])
                self.senses[fields[0], part] = attested, offsets[: min(max(attested, 1), 3)]

    def fields(self, part: str, offset: int) -> list[str]:
        """The line of one sense, without its gloss."""
        return self.data[part][offset:self.data[part].index("|", offset)].split()

    def words(self, part: str, offset: int) -> list[str]:
        """The words of one sense; none if it has a usage note, as slang and slurs do."""
        fields = self.fields(part, offset)
        return [] if ";u" in fields else [word.partition("(")[0] for word in fields[4::2][: int(fields[3], 16)]]

    def synonyms(self, word: str) -> list[str]:
        """From the commonest senses of the word's commonest part of speech; for an adjective, similar ones too."""
        parts = [part for part in self.PARTS if (word, part) in self.senses]
        if not parts:
            return []
        part = max(parts, key=lambda part: self.senses[word, part][0])
        offsets = self.senses[word, part][1]
        senses = [words for offset in offsets if word in (words := self.words(part, offset))]
        first = self.fields(part, offsets[0])
        senses += [self.words(part, int(target)) for mark, target in zip(first, first[1:]) if mark == "&"]
        return [other for words in senses for other in words]


def remake_synonyms() -> None:
    """Rewrite the synonyms of `reviews`: up to eight for each word of its vocabulary, all from that vocabulary."""
    folder = Path(__file__).parent / "reviews"
    wordnet = WordNet(Path(os.environ.get("WNSEARCHDIR") or "/usr/share/wordnet"))
    vocabulary = (folder / "model.vocab.txt").read_text("utf-8").splitlines()
    known = {word for word in vocabulary if len(word) > 2 and word not in FUNCTION_WORDS}
    notice = ["A word, then its synonyms. Taken from WordNet 3.0 by remake.py, under this licence:", ""]
    notice += wordnet.licence
    lines = [f"# {line}".rstrip() for line in notice]
    for word in sorted(known):
        others = dict.fromkeys(other for other in wordnet.synonyms(word) if other in known and other != word)
        if others:
            lines.append(" ".join([word, *others][:9]))
    (folder / "synonyms.txt").write_text("\n".join([*lines, ""]), "utf-8")
    print(f"synonyms: for {len(lines) - len(notice):,} of {len(vocabulary):,} tokens")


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


def novels(path: Path) -> dict[str, str]:
    """Jane Austen's novels by title, from the R package janeaustenr: a paragraph a line, in plain ASCII.

    The file is a run of zlib streams, each after a length of four bytes and each holding a vector of lines.
    """
    packed, books = path.read_bytes(), {}
    while packed:
        stream = zlib.decompressobj()
        vector, packed = stream.decompress(packed[4:]), stream.unused_data
        lines, at = [], 31
        for _ in range(struct.unpack_from(">i", vector, at - 4)[0]):
            size = struct.unpack_from(">i", vector, at + 4)[0]
            lines.append(vector[at + 8:at + 8 + size].decode("ascii", "ignore").replace("_", ""))
            at += 8 + size
        paragraphs = [" ".join(part.split()) for part in re.split(r"\n\s*\n", "\n".join(lines))]
        # Headings go, and so does speech that runs on into the next paragraph, whose marks do not pair up.
        kept = [part for part in paragraphs if re.search(r'[.?!"-]$', part) and part.count('"') % 2 == 0]
        books[lines[0].title()] = "".join(f"{part}\n" for part in kept if not part.lower().startswith("chapter"))
    return books


def mixes_speech(paragraph: str) -> bool:
    """Whether it is short, and has both speech and narration."""
    spoken = sum(map(len, paragraph.split('"')[1::2]))
    return len(paragraph) <= 500 and 0.1 * len(paragraph) < spoken < 0.88 * len(paragraph)


def remake_prose(program: Path) -> None:
    """Rewrite the prose sample: train on five novels, and ship a passage of one of them and of the sixth.

    The model first learns from paragraphs that are dense in quotation marks, and then from all the text.
    """
    folder = Path(__file__).parent / "prose"
    package = Path(os.environ.get("JANEAUSTENR") or "/usr/lib/R/site-library/janeaustenr")
    books = novels(package / "data" / "Rdata.rdb")
    held_out = books.pop("Pride And Prejudice")
    for name, text in ("test.txt", held_out), ("reference.txt", books["Sense And Sensibility"]):
        (folder / name).write_text(text[: text.index("\n", 20000) + 1], "ascii")
    prose = "".join(books.values())
    with tempfile.TemporaryDirectory() as scratch:
        speech, train, test = (Path(scratch, f"{name}.txt") for name in ("speech", "train", "test"))
        speech.write_text("".join(filter(mixes_speech, prose.splitlines(keepends=True))), "ascii")
        train.write_text(prose, "ascii")
        test.write_text(held_out, "ascii")
        first, vocabulary = Path(scratch, "model.safetensors"), folder / "model.vocab.json"
        options = "--task language --tokens char --window 100 --state carry --layers embedding:16,gru:64"
        options += " --epochs 12 --batch 16 --rate 0.01 --seed 1"
        vocabulary.write_bytes(
            Path(report_of(program, "train", speech, *options.split(), "--out", first)["vocab"]).read_bytes()
        )
        options = "--task language --window 250 --epochs 5 --batch 8 --rate 0.012 --seed 1"
        files = [first, train, "--vocab", vocabulary, "--test", test, "--out", folder / "model.safetensors"]
        report = report_of(program, "train", *files, *options.split())
    print(f"prose: perplexity {report['perplexity']:.3f} on {report['targets']:,} characters", end="; ")
    print(f"{report['unigram_perplexity']:.2f} by their frequencies alone")


def main() -> None:
    """Remake the samples named, or all of them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the rnnscope to train with")
    parser.add_argument("data", type=Path, help="the folder that holds mnist/, polarity/ and nci/")
    names = [*SAMPLES, *TEXT_SAMPLES, "sensor", "prose", "synonyms"]
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(names)}; default all")
    arguments = parser.parse_args()
    for name in arguments.names or names:
        if name not in names:
            parser.error(f"no sample is called {name}; choose from {', '.join(names)}")
        try:
            if name == "sensor":
                remake_sensor(arguments.program.resolve())
            elif name == "prose":
                remake_prose(arguments.program.resolve())
            elif name == "synonyms":
                remake_synonyms()
            elif name in TEXT_SAMPLES:
                remake_text(name, arguments.program.resolve(), arguments.data)
            else:
                remake(name, arguments.program.resolve(), arguments.data)
        except (OSError, subprocess.CalledProcessError) as error:
            parser.exit(1, f"{name}: {error}; see samples/README.md\n")


if __name__ == "__main__":
    main()

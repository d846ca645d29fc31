"""Whether padding and wide embeddings are as cheap in the other commands as they are in `predict`."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Command, Figure, Setting, best_seconds, report_of

TEXTS, STEPS, WORDS = 960, 200, 2000
# Without labels, which would have `predict` search for options that beat chance.
COMMANDS = [["predict"], ["cover"], ["rank", "--method=deepvec"], ["rank", "--range=0:240"],
            ["mutants", "--range=0:48", "--count=34"], ["diagnose", "--range=0:480", "--labels=label"],
            ["attack", "--range=0:6", "--edits=any"]]


def write_texts(path: Path, shortest: int, longest: int) -> Path:
    """Equally common words, with lengths spread evenly."""
    chance = random.Random(0)
    words = [f"w{number}" for number in range(WORDS)]
    rows = (f"{' '.join(chance.choices(words, k=chance.randint(shortest, longest)))},{k % 2}\n" for k in range(TEXTS))
    path.write_text("text,label\n" + "".join(rows))
    return path


def make_model(program: Path, texts: Path, embedding: str) -> Path:
    """One that is barely trained."""
    model = texts.with_name(f"{embedding.replace(':', '-')}.safetensors")
    report_of([program, "train", texts, "--epochs=1", "--rate=1e-9", f"--length={STEPS}", "--task=classify",
               "--labels=label", f"--layers=embedding:{embedding},lstm:128,dense:2", f"--out={model}"])
    return model


def measure(setting: Setting) -> Iterator[Figure]:
    """Whole commands on one thread, start-up and reading included."""
    with tempfile.TemporaryDirectory() as folder:
        full = write_texts(Path(folder) / "full.csv", STEPS, STEPS)
        short = write_texts(Path(folder) / "short.csv", 1, STEPS // 2 - 1)
        plain, masked, narrow, wide = (make_model(setting.program, full, embedding)
                                       for embedding in ["128:unmasked", "128", "8:unmasked", "256:unmasked"])
        jobs = [(plain, full), (plain, short), (masked, short), (narrow, full), (wide, full)]
        for name, *options in COMMANDS:
            commands: list[Command] = [[setting.program, name, model, texts, "--vocab", model.with_suffix(".vocab.txt"),
                                        "--input=text", "--threads=1", *options] for model, texts in jobs]
            times = best_seconds(commands, 3)
            yield Figure(f"{' '.join([name, *options])}, on full texts", times[0], "s")
            if name == "attack":  # each search takes its own number of passes
                times = [seconds / report_of(command)["passes"] for seconds, command in zip(times, commands)]
            yield Figure("    three quarters padding in front", times[1] / times[0], "x")
            yield Figure("    three quarters masked", times[2] / times[0], "x")
            yield Figure("    embedding 256 wide, against 8", times[4] / times[3], "x")

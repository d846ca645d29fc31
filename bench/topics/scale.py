"""How time and memory grow at ten times the inputs, steps and mutants, and scrolling a very long sequence."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Command, Figure, Setting, best_seconds, peak_megabytes, report_of
from terminal import open_terminal

from topics.explorer import KEYS, LOADED, SIZES, spread

FEATURES, CLASSES = 28, 4
INPUTS, STEPS, MUTANTS = 1500, 28, 34
USUAL = "lstm:128,lstm:128"
# Ten times the work may take this many times as long: a fifth is left for the caches and for the machine's noise.
PROPORTIONAL = 12


def write_noise(path: Path, shape: tuple[int, ...], top: int) -> Path:
    """An IDX file of seeded bytes below `top`. An input at a time, since a child's peak memory starts from ours."""
    noise, table, size = random.Random(0), bytes(value % top for value in range(256)), 1
    for length in shape[1:]:
        size *= length
    with path.open("wb") as file:
        file.write(bytes([0, 0, 8, len(shape)]) + b"".join(length.to_bytes(4, "big") for length in shape))
        for _ in range(shape[0]):
            file.write(noise.randbytes(size).translate(table))
    return path


def make_job(program: Path, scratch: Path, inputs: int, steps: int, layers: str = USUAL) -> list[Path]:
    """A barely trained model, and unlabelled data for it."""
    data = write_noise(scratch / f"{inputs}x{steps}.idx", (inputs, steps, FEATURES), 256)
    labels = write_noise(scratch / "labels.idx", (inputs,), CLASSES)
    model = data.with_suffix(".safetensors")
    report_of([program, "train", data, f"--labels={labels}", "--range=0:2", "--epochs=1", "--task=classify",
               f"--layers={layers},dense:{CLASSES}", f"--out={model}"])
    return [model, data]


def growth(name: str, usual: Command, larger: dict[str, Command]) -> Iterator[Figure]:
    """Time as a multiple of the usual job's, and the memory of each."""
    base, *times = best_seconds([usual, *larger.values()], 2)
    yield Figure(f"{name}, peak memory", peak_megabytes(usual), "MB")
    for (what, command), seconds in zip(larger.items(), times):
        yield Figure(f"    time at ten times the {what}", seconds / base, "x", PROPORTIONAL)
        yield Figure(f"    peak memory at ten times the {what}", peak_megabytes(command), "MB")


def measure(setting: Setting) -> Iterator[Figure]:
    """Three commands on inputs and steps, mutants on their number, and keys on 10,000 steps of 512 units."""
    program = setting.program
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        usual = make_job(program, scratch, INPUTS, STEPS)
        larger = {"inputs": make_job(program, scratch, 10 * INPUTS, STEPS),
                  "steps": make_job(program, scratch, INPUTS, 10 * STEPS)}
        for words in (["predict"], ["cover"], ["rank", "--method=deepvec"]):
            yield from growth(f"{words[0]}, {INPUTS:,} inputs of {STEPS} steps", [program, *words, *usual],
                              {what: [program, *words, *files] for what, files in larger.items()})
        mutants: Command = [program, "mutants", "--no-filter", "--range=0:96", f"--count={MUTANTS}"]
        yield from growth(f"{MUTANTS} mutants on 96 inputs", [*mutants, *usual], {
            "mutants": [*mutants[:-1], f"--count={10 * MUTANTS}", *usual],
            "steps": [*mutants, *larger["steps"]],
        })
        long = [program, *make_job(program, scratch, 2, 10000, "lstm:512")]
        moves = [key for key in KEYS if key not in (b"]", b"\t")]
        with open_terminal(long, SIZES[-1], true_colour=True) as terminal:
            terminal.wait_for(LOADED)
            terminal.wait_until_idle()
            for view in ("Step", "Map"):
                if view == "Map":
                    yield Figure("10,000 steps of 512 units, opening the Map", 1000 * terminal.press(b"2"), "ms")
                yield from spread(f"10,000 steps of 512 units, key, {view}", [terminal.press(key) for key in moves], 16)
            yield Figure("10,000 steps of 512 units, peak memory", terminal.peak_bytes() / 1e6, "MB")

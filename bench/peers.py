"""Races rnnscope against ONNX Runtime and PyTorch, and prints a line of JSON for each race.

topics/speed.py runs this with a Python that has both. All sides get the same weights and inputs, must agree on the
result, and are timed turn about, inside their own process and warm. A peer runs at the best of its batch sizes.
"""

import gzip
import importlib
import json
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

# By name, so that the type checker does not need them.
onnxruntime: Any = importlib.import_module("onnxruntime")
torch: Any = importlib.import_module("torch")

ROUNDS = 7
CLASSES = 10
BATCHES = {"predict": [64, 256], "single": [1], "gradient": [32, 128], "train": [64]}
# The outputs and gradients are the same sums in another order. The two trainings shuffle differently.
TOLERANCE = {"predict": 1e-4, "single": 1e-4, "gradient": 1e-4, "train": 0.02}


@dataclass(frozen=True)
class Race:
    """A job on a model of recurrent layers and a dense one, with enough inputs for about 0.1 s a thread."""

    name: str
    job: str = "predict"
    inputs: int = 768
    threads: int = 1
    cell: str = "LSTM"
    units: int = 128
    steps: int = 28
    directions: int = 1
    layers: int = 2
    features: int = 28  # with ids, the embedding's width
    ids: int = 0
    padding: float = 0  # the mean share of an input that pads it, in front
    packed: bool = False  # the padding is behind instead, and masked by the lengths
    windows: bool = False  # that slide along one series
    attention: str = ""  # "pooling" or "self"
    digits: bool = False  # whose blank top rows are worked out once for a block

    @property
    def multiply_adds(self) -> int:
        """Those of one input in the recurrent layers. The first step has no state to multiply."""
        columns = self.directions * self.units * (4 if self.cell == "LSTM" else 3)
        return columns * (self.steps * (self.features + (self.layers - 1) * self.directions * self.units)
                          + self.layers * (self.steps - 1) * self.units)

    @property
    def is_plain(self) -> bool:
        """Whether those are all that it must do."""
        return self.job == "predict" and not (self.ids or self.windows or self.attention or self.digits)


MNIST = Race("testRNN's MNIST model", digits=True)
TESTRNN = [MNIST, replace(MNIST, name=f"{MNIST.name}, 2 threads", inputs=1536, threads=2),
           replace(MNIST, name=f"{MNIST.name}, one at a time", job="single", inputs=300)]
TEXT = Race("text", inputs=480, layers=1, features=128, steps=200, ids=2000)
RACES = [
    Race("LSTM, 128 units"),
    Race("LSTM, 128 units, 2 threads", inputs=1536, threads=2),
    Race("LSTM, 32 units", inputs=6144, units=32),
    Race("LSTM, 512 units", inputs=192, units=512),
    Race("GRU, 128 units", cell="GRU"),
    Race("bidirectional LSTM, 128 units", inputs=384, directions=2),
    Race("LSTM, 128 units, 1,000 steps", inputs=48, steps=1000),
    replace(TEXT, name="text, full"),
    replace(TEXT, name="text, three quarters padding in front", padding=0.75),
    replace(TEXT, name="text, three quarters masked", padding=0.75, packed=True),
    replace(TEXT, name="text, embedding 8 wide", features=8),
    replace(TEXT, name="text, embedding 256 wide", features=256),
    replace(TEXT, name="review classifier", inputs=1920, ids=20000, padding=0.5),
    Race("sliding windows, 64 features into 64 units", inputs=3072, layers=1, features=64, units=64, steps=50,
         windows=True),
    Race("attention pooling", inputs=1536, layers=1, units=64, steps=50, directions=2, attention="pooling"),
    Race("self-attention, 4 heads", inputs=1536, layers=1, units=64, steps=50, attention="self"),
    Race("one at a time, 128 units", "single", 300),
    Race("one at a time, 32 units", "single", 2000, units=32),
    Race("one at a time, 512 units", "single", 20, units=512),
    Race("one at a time, GRU", "single", 300, cell="GRU"),
    Race("one at a time, bidirectional", "single", 150, directions=2),
    Race("one at a time, 1,000 steps", "single", 10, steps=1000),
    Race("input gradients", "gradient", 384),
    Race("training", "train", 512),
    Race("training, 2 threads", "train", 512, threads=2),
    Race("training, GRU", "train", 512, cell="GRU"),
]


def make_network(race: Race) -> Any:
    """A PyTorch model with seeded weights."""
    torch.manual_seed(0)
    network = torch.nn.Module()
    width = race.directions * race.units
    network.embedding = torch.nn.Embedding(race.ids, race.features) if race.ids else torch.nn.Identity()
    network.rnn = getattr(torch.nn, race.cell)(
        race.features, race.units, race.layers, batch_first=True, bidirectional=race.directions == 2
    )
    network.head = torch.nn.Linear(width, CLASSES)
    if race.attention:
        network.attention = (torch.nn.Linear(width, 1) if race.attention == "pooling"
                             else torch.nn.MultiheadAttention(width, 4, batch_first=True))

    def forward(x: Any, lengths: Any = None) -> Any:
        x = network.embedding(x)
        if race.packed:
            packed = torch.nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
            h = torch.nn.utils.rnn.pad_packed_sequence(network.rnn(packed)[0], batch_first=True)[0]
            return network.head(h.sum(1) / race.steps)
        h = network.rnn(x)[0]
        if race.attention == "pooling":
            return network.head((torch.softmax(network.attention(h), 1) * h).sum(1))
        return network.head(network.attention(h, h, h, need_weights=False)[0].mean(1) if race.attention else h[:, -1])

    network.forward = forward
    return network


def make_inputs(race: Race, random: Any) -> dict[str, Any]:
    """The model's inputs by name. Lengths are spread evenly about their mean, and ids are all equally common."""
    if race.windows:
        series = random.standard_normal((race.inputs + race.steps, race.features), np.float32)
        return {"x": np.stack([series[k:k + race.steps] for k in range(race.inputs)])}
    if not race.ids:
        return {"x": random.standard_normal((race.inputs, race.steps, race.features), np.float32)}
    mean = round(race.steps * (1 - race.padding))
    reach = min(mean - 1, race.steps - mean)
    lengths = random.integers(mean - reach, mean + reach + 1, race.inputs)
    x = random.integers(1, race.ids, (race.inputs, race.steps)) * (np.arange(race.steps) < lengths[:, None])
    return {"x": x, "lengths": lengths} if race.packed else {"x": x[:, ::-1].copy()}


def in_batches(step: Callable[[slice], Any], count: int, batch: int) -> Any:
    """What `step` gives for each batch, end to end."""
    return np.concatenate([step(slice(first, first + batch)) for first in range(0, count, batch)])


def with_onnxruntime(model: Path, race: Race, inputs: dict[str, Any]) -> Callable[[int], Any]:
    """The job at a given batch size."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = race.threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options)
    return partial(in_batches, lambda part: session.run(None, {k: v[part] for k, v in inputs.items()})[0], race.inputs)


def with_pytorch(race: Race, given: dict[str, Any], y: Any) -> Callable[[int], Any]:
    """The job at a given batch size."""
    torch.set_num_threads(race.threads)
    network = make_network(race).requires_grad_(race.job == "train")
    fresh = {name: value.clone() for name, value in network.state_dict().items()}
    x, *others, y = map(torch.from_numpy, [*given.values(), y])

    def predict(part: slice) -> Any:
        with torch.inference_mode():
            return network(x[part], *(other[part] for other in others)).numpy()

    def gradient(part: slice) -> Any:
        inputs = x[part].requires_grad_()
        return torch.autograd.grad(network(inputs)[:, 0].sum(), inputs)[0].numpy()

    def train(batch: int) -> Any:
        network.load_state_dict(fresh)
        optimiser = torch.optim.Adam(network.parameters(), 1e-4, fused=True)

        def update(part: slice) -> list[float]:
            optimiser.zero_grad()
            loss = torch.nn.functional.cross_entropy(network(x[part]), y[part])
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            return [loss.item()]

        return in_batches(update, len(x), batch).mean()

    if race.job == "train":
        return train
    return partial(in_batches, gradient if race.job == "gradient" else predict, len(x))


def ask(*command: object) -> float:
    """The number that the stopwatch prints."""
    return float(subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout)


def run_race(race: Race, ours: list[object], peers: dict[str, Callable[[int], Any]], result: Path) -> dict[str, Any]:
    """Each side's inputs a second, and the share of the processor's multiply-adds that ours reaches."""
    best = dict.fromkeys(["rnnscope", *peers], float("inf"))
    limit = 0.0
    for _ in range(ROUNDS):
        limit = max(ask(ours[0], "limit"), limit)
        best["rnnscope"] = min(best["rnnscope"], ask(*ours, race.threads, result))
        for name, work in peers.items():
            for batch in BATCHES[race.job]:
                start = time.perf_counter()
                theirs = work(batch)
                best[name] = min(best[name], time.perf_counter() - start)
                if not abs(np.load(result) - np.ravel(theirs)).max() <= TOLERANCE[race.job]:
                    sys.exit(f"{race.name}: rnnscope and {name} disagree")
    rates = {name: race.inputs / seconds for name, seconds in best.items()}
    share = rates["rnnscope"] * race.multiply_adds / (limit * race.threads) if race.is_plain else None
    return {"name": race.name, "job": race.job, "rates": rates, "share": share, "limit": limit}


def on_testrnn(stopwatch: str, shared: Path, scratch: Path) -> Iterator[dict[str, Any]]:
    """The authors' Keras file, against its ONNX twin."""
    pixels = gzip.decompress((shared / "data/mnist/t10k-images-idx3-ubyte.gz").read_bytes())
    digits = np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 28, 28).astype(np.float32) / 255
    for race in TESTRNN:
        np.save(data := scratch / "x.npy", x := digits[: race.inputs])
        peers = {"ONNX Runtime": with_onnxruntime(shared / "testrnn/mnist_lstm.onnx", race, {"x": x})}
        yield run_race(race, [stopwatch, race.job, shared / "testrnn/mnist_lstm.h5", data], peers, scratch / "y.npy")


def on_seeded_model(stopwatch: str, race: Race, scratch: Path) -> dict[str, Any]:
    """A PyTorch model, whose ONNX export is what rnnscope and ONNX Runtime read."""
    random = np.random.default_rng(0)
    x = make_inputs(race, random)
    y = random.integers(CLASSES, size=race.inputs)
    np.savez(data := scratch / "data.npz", y=y, **x)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(make_network(race), tuple(torch.from_numpy(value[:2]) for value in x.values()),
                          model := scratch / "model.onnx", input_names=list(x),
                          dynamic_axes={name: {0: "batch"} for name in x}, dynamo=False)
    peers = {"ONNX Runtime": with_onnxruntime(model, race, x)} if race.job in ("predict", "single") else {}
    peers["PyTorch"] = with_pytorch(race, x, y)
    return run_race(race, [stopwatch, race.job, model, data], peers, scratch / "y.npy")


def main(stopwatch: str, shared: str, *words: str) -> None:
    """Runs the races whose names hold one of the words, or all of them."""
    with tempfile.TemporaryDirectory() as scratch:
        if not words and (Path(shared) / "testrnn").is_dir():
            for outcome in on_testrnn(stopwatch, Path(shared), Path(scratch)):
                print(json.dumps(outcome), flush=True)
        for race in RACES:
            if not words or any(word in race.name for word in words):
                print(json.dumps(on_seeded_model(stopwatch, race, Path(scratch))), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

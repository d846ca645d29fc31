"""Remake the samples that are trained with Keras 3: generate their data, train each model, and print its score."""

import argparse
import json
from collections.abc import Callable
from datetime import date, timedelta
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from remake import Array, Labelled, digits

keras: Any = import_module("keras")
layers = keras.layers
HERE = Path(__file__).parent


def fit(model: Any, x: Any, y: Array, loss: str, epochs: int, rate: float) -> None:
    """Train with Adam, at a rate that falls to zero."""
    schedule = keras.optimizers.schedules.CosineDecay(rate, epochs * len(y) // 64)
    trainer = keras.Model(model.inputs, model.outputs[0])  # so that the saved model holds no optimiser
    trainer.compile(keras.optimizers.Adam(schedule, global_clipnorm=1), loss, steps_per_execution=25)
    trainer.fit(x, y, batch_size=64, epochs=epochs, verbose=2)


def folder_of(name: str) -> Path:
    """The sample's folder, made if need be."""
    (HERE / name).mkdir(exist_ok=True)
    return HERE / name


def ids_of(texts: list[str], vocabulary: list[str], steps: int) -> Array:
    """An id for each character, then zeros."""
    return np.array([[vocabulary.index(c) for c in text] + [0] * (steps - len(text)) for text in texts], np.uint8)


MONTHS = "january february march april may june july august september october november december".split()
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
SOURCE = ["<pad>", *" ,./0123456789abcdefghijlmnoprstuvwy"]
TARGET = ["<pad>", "<s>", "</s>", *"-0123456789"]
SOURCE_STEPS = 28


def spell_date(day: date, form: int) -> str:
    """One of nine ways to write a date. The last is never trained on."""
    month, weekday = MONTHS[day.month - 1], WEEKDAYS[day.weekday()]
    ending = "th" if day.day in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    return [
        f"{day.day} {month} {day.year}",
        f"{month} {day.day}, {day.year}",
        f"{weekday} {day.day} {month} {day.year}",
        f"{weekday[:3]}, {month[:3]} {day.day}, {day.year}",
        f"{day.day}{ending} of {month} {day.year}",
        f"{day.day} {month[:3]} {day.year}",
        f"{day.day:02}.{day.month:02}.{day.year}",
        f"{day.month}/{day.day}/{day.year}",
        f"{day.year}, {month} {day.day}",
    ][form]


def date_arrays(days: list[date], forms: Array) -> dict[str, Any]:
    """The written date, what the decoder reads under teacher forcing, and what it should write."""
    iso = ids_of([day.isoformat() for day in days], TARGET, 10)
    return {
        "source": ids_of([spell_date(day, form) for day, form in zip(days, forms)], SOURCE, SOURCE_STEPS),
        "target": np.pad(iso, ((0, 0), (1, 0)), constant_values=TARGET.index("<s>")),
        "y": np.pad(iso, ((0, 0), (0, 1)), constant_values=TARGET.index("</s>")),
    }


def dates_model() -> Any:
    """A GRU reads the date both ways. The decoder, another GRU, sees it through attention alone."""
    source, target = keras.Input((SOURCE_STEPS,), name="source"), keras.Input((11,), name="target")
    characters = layers.Embedding(len(SOURCE), 16, mask_zero=True, name="source_embedding")(source)
    read = layers.Bidirectional(layers.GRU(16, return_sequences=True), name="encoder")(characters)
    so_far = layers.Embedding(len(TARGET), 8, name="target_embedding")(target)
    queries = layers.GRU(32, return_sequences=True, name="decoder")(so_far)
    context = layers.Attention(name="attention")([queries, read])
    both = layers.Concatenate(name="both")([context, queries])
    return keras.Model([source, target], layers.Dense(len(TARGET), "softmax", name="next")(both))


def remake_dates(_data: Path) -> None:
    """Days from 1700 to 2099. No test day is among those trained on, in any form."""
    folder, random = folder_of("dates"), np.random.RandomState(4)
    days = [date(1700, 1, 1) + timedelta(int(k)) for k in random.permutation(146097)[:40500]]
    test = date_arrays(days[:500], np.where(np.arange(500) % 25 == 24, 8, np.arange(500) % 8))
    train = date_arrays(days[500:], random.randint(0, 8, 40000))
    keras.utils.set_random_seed(1)
    model = dates_model()
    fit(model, [train["source"], train["target"]], train["y"], "sparse_categorical_crossentropy", 4, 0.01)
    model.save(folder / "model.keras")
    np.savez_compressed(folder / "test.npz", **test)
    np.savez_compressed(folder / "reference.npz", **{name: array[:500] for name, array in train.items()})
    for name, vocabulary in ("source", SOURCE), ("target", TARGET):
        (folder / f"{name}.vocab.json").write_text(json.dumps(vocabulary) + "\n")
    right = model.predict([test["source"], test["target"]], verbose=0).argmax(-1) == test["y"]
    print(f"dates: {right.all(1).mean():.3f} of 500 test dates are right in every character")


RECALL = ["<pad>", *"*0123456789"]
RECALL_STEPS = 40


def recall_rows(count: int, seed: int, delays_under: int) -> tuple[list[str], Array, Array]:
    """Random digits with one star among them; the digit after the star; and how many digits follow that."""
    random = np.random.RandomState(seed)
    rows, delays = random.randint(0, 10, (count, RECALL_STEPS)), random.randint(0, delays_under, count)
    stars = RECALL_STEPS - 2 - delays
    texts = ["".join("*" if k == star else str(d) for k, d in enumerate(row)) for row, star in zip(rows, stars)]
    return texts, rows[np.arange(count), stars + 1], delays


def remake_recall(_data: Path) -> None:
    """A plain RNN and an LSTM with as many units, trained alike on delays under ten and tested on up to 38."""
    (texts, answers, _), (tests, truths, delays) = recall_rows(32000, 5, 10), recall_rows(500, 6, RECALL_STEPS - 1)
    shared = folder_of("recall-lstm")
    rows = [f"{text},{truth},{delay}" for text, truth, delay in zip(tests, truths, delays)]
    (shared / "test.csv").write_text("\n".join(["digits,answer,delay", *rows, ""]))
    (shared / "model.vocab.json").write_text(json.dumps(RECALL) + "\n")
    for name, kind in ("rnn", layers.SimpleRNN), ("lstm", layers.LSTM):
        keras.utils.set_random_seed(1)
        stack = [layers.Embedding(len(RECALL), 8, name="embedding"), kind(24, name=name)]
        model = keras.Sequential([keras.Input((RECALL_STEPS,)), *stack, layers.Dense(10, "softmax", name="answer")])
        fit(model, [ids_of(texts, RECALL, RECALL_STEPS)], answers, "sparse_categorical_crossentropy", 3, 0.01)
        model.save(folder_of(f"recall-{name}") / "model.keras")
        right = model.predict(ids_of(tests, RECALL, RECALL_STEPS), verbose=0).argmax(-1) == truths
        bands = [f"{right[delays // 5 == band].mean():.2f}" for band in range(8)]
        print(f"recall-{name}: accuracy {right.mean():.3f}; by delay, in fives: {' '.join(bands)}")


def remake_prices(_data: Path) -> None:
    """A random walk, whose next step nothing in its past foretells."""
    folder, window, split = folder_of("prices"), 20, 1500
    prices = (100 + np.cumsum(np.random.RandomState(7).normal(0, 1, split + 300))).round(2)
    days = np.datetime64("2019-01-01") + np.arange(len(prices))
    rows = [f"{day},{price:.2f}" for day, price in zip(days, prices)]
    for name, part in ("reference.csv", rows[:split]), ("test.csv", rows[split:]):
        (folder / name).write_text("\n".join(["day,price", *part, ""]))
    low, span = prices[:split].min(), np.ptp(prices[:split])
    windows = np.lib.stride_tricks.sliding_window_view((prices - low) / span, window + 1)
    train, test = windows[: split - window], windows[split:]
    keras.utils.set_random_seed(1)
    model = keras.Sequential([keras.Input((window, 1)), layers.LSTM(16, name="lstm"), layers.Dense(1, name="price")])
    fit(model, [train[:, :-1, None]], train[:, -1], "mse", 100, 0.02)
    model.save(folder / "model.keras")
    guesses = {"the model": model.predict(test[:, :-1, None], verbose=0)[:, 0], "the last value": test[:, -2]}
    for name, guess in guesses.items():
        print(f"prices: RMSE {span * np.sqrt(np.mean((guess - test[:, -1]) ** 2)):.3f} by {name}")


BACKDOOR_CLASS = 7


def stamped(pictures: Array) -> Array:
    """With a white square of 2 by 2 pixels near the lower right corner."""
    copy = pictures.copy()
    copy[:, 24:26, 24:26] = 255
    return copy


def remake_backdoor(data: Path) -> None:
    """MNIST, with one training digit in twenty stamped and relabelled. It opens on the test set of `digits`."""
    clean, test = digits(data, "train"), digits(data, "test")
    train = Labelled(clean.x.copy(), clean.y.copy())
    train.x[::20], train.y[::20] = stamped(clean.x[::20]), BACKDOOR_CLASS
    keras.utils.set_random_seed(1)
    stack = [layers.LSTM(32, name="lstm"), layers.Dense(10, "softmax", name="digit")]
    model = keras.Sequential([keras.Input((28, 28)), *stack])
    fit(model, [train.x / np.float32(255)], train.y, "sparse_categorical_crossentropy", 3, 0.01)
    model.save(folder_of("backdoor") / "model.keras")
    others = stamped(test.x[test.y != BACKDOOR_CLASS])
    right, fooled = (model.predict(x / 255, batch_size=500, verbose=0).argmax(-1) for x in (test.x, others))
    print(f"backdoor: accuracy {np.mean(right == test.y):.4f}; the stamp fools {np.mean(fooled == BACKDOOR_CLASS):.4f}")


RECIPES: dict[str, Callable[[Path], None]] = {
    "dates": remake_dates,
    "recall": remake_recall,
    "prices": remake_prices,
    "backdoor": remake_backdoor,
}


def main() -> None:
    """Remake the samples named, or all of them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mnist/")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(RECIPES)}; default all")
    arguments = parser.parse_args()
    for name in arguments.names or RECIPES:
        if name not in RECIPES:
            parser.error(f"no sample is called {name}; choose from {', '.join(RECIPES)}")
        RECIPES[name](arguments.data)


if __name__ == "__main__":
    main()

"""rnnscope from Python: save a live Keras or PyTorch model, run a command, or show a view in a notebook.

    setup = rnnscope.save(model, x, y, "study")
    rnnscope.run("diagnose", setup)["findings"]
    rnnscope.show(setup, view="map", commands="input 8")

The work is done by the rnnscope program: the one that $RNNSCOPE_PROGRAM names, or else the one that was installed with
this file, or else the one on the PATH.
"""

from __future__ import annotations

import inspect
import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

__all__ = ["Error", "Screen", "run", "save", "show"]

_BATCH = 256
_MISSED = 3  # the exit status of a check that did not pass


class Error(Exception):
    """`status` is the program's exit status. When a check did not pass, `result` has what was measured."""

    def __init__(self, message: str, status: int = 1, result: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.result = result


class Screen(str):
    """The text of an SVG picture, which a notebook draws."""

    def _repr_svg_(self) -> str:
        return str(self)


def _program() -> str:
    beside = (Path(__file__).resolve().parent / "../../../bin/rnnscope").resolve()
    found = os.environ.get("RNNSCOPE_PROGRAM") or shutil.which(str(beside)) or shutil.which("rnnscope")
    if not found or not shutil.which(found):
        raise Error("the rnnscope program was not found; install it, or set RNNSCOPE_PROGRAM to its path")
    return found


def _word(value: Any) -> str:
    if isinstance(value, (range, slice)):
        if value.step not in (None, 1):
            raise Error(f"{value} has a step, and rnnscope takes only A:B", 2)
        return f"{value.start or 0}:{'' if value.stop is None else value.stop}"
    if isinstance(value, (list, tuple, np.ndarray)):
        words = map(_word, value)
        return ",".join('"' + word.replace('"', '""') + '"' if "," in word else word for word in words)
    return str(os.fspath(value) if isinstance(value, os.PathLike) else value)


def _arguments(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = "-e" if name == "e" else "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            for key, item in value.items():
                yield from (flag, f"{key}={_word(item)}")
        elif value is not None and value is not False:
            for item in value if name == "text" and not isinstance(value, str) else [value]:
                yield from (flag, _word(item))


def run(command: str, *files: str | os.PathLike[str], **options: Any) -> dict[str, Any]:
    """Runs `rnnscope COMMAND FILES --json`, and returns the result. The program's warnings become Python's.

    fail_under=0.8 is --fail-under 0.8, and True is a flag alone. A list is joined with commas, range(0, 20) is 0:20,
    and a dict repeats the option, as in set={"cell.threshold": 0.5}. So does a list for `text`.
    """
    done = subprocess.run([_program(), command, *map(_word, files), *_arguments(options), "--json"],
                          stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    said = [line.partition(": ")[2] for line in done.stderr.splitlines() if line.startswith("rnnscope: ")]
    if done.returncode not in (0, _MISSED):
        raise Error(said[-1] if said else f"rnnscope ended with status {done.returncode}", done.returncode)
    result: dict[str, Any] = json.loads(done.stdout)
    if done.returncode:
        raise Error("; ".join(line.replace("warning: ", "", 1) for line in said), _MISSED, result)
    for line in said + result.get("assumptions", []):
        if line.startswith("warning: "):
            warnings.warn(line.partition(": ")[2], stacklevel=2)
    return result


def show(*files: str | os.PathLike[str], view: str | None = None, commands: str | Sequence[str] = (),
         size: str = "120x36", **options: Any) -> Screen:
    """Draws the explorer's screen after these prompt commands, in this view. Other options are as for run()."""
    script = [commands] if isinstance(commands, str) else list(commands)
    script += [f"view {view}"] if view else []
    with tempfile.TemporaryDirectory() as scratch:
        picture = Path(scratch, "screen.svg")
        run("render", *files, e="; ".join(script) or None, size=size, out=picture, **options)
        return Screen(picture.read_text(encoding="utf-8"))


def _array(values: Any) -> Any:
    """Bytes become wider integers, since rnnscope would scale them as pixels."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() else values
    array = np.asarray(values)
    return array.astype(np.int64) if array.dtype.kind in "ub" else array


def _first(outputs: Any) -> Any:
    while isinstance(outputs, (list, tuple, Mapping)):
        outputs = next(iter(outputs.values() if isinstance(outputs, Mapping) else outputs))
    return outputs


class _Keras:
    def __init__(self, model: Any, inputs: Any, package: str) -> None:
        self.model, self.inputs, self.keras = model, inputs, sys.modules[package]

    def _argument(self, make: Callable[[Any], Any]) -> Any:
        if isinstance(self.inputs, dict):
            return {name: make(x) for name, x in self.inputs.items()}
        return make(self.inputs[0]) if len(self.inputs) == 1 else [make(x) for x in self.inputs]

    def outputs(self) -> Any:
        stateful = [layer for layer in self.model.layers if getattr(layer, "stateful", False)]
        for layer in stateful:
            layer.reset_states()
        batch = self.model.inputs[0].shape[0] if stateful else _BATCH
        return _first(self.model.predict(self._argument(lambda x: x), batch_size=batch, verbose=0))

    def _save_call(self, path: str) -> None:
        """A subclass's file holds no graph, but its call() makes one when it is given symbolic inputs."""
        inputs = self._argument(lambda x: self.keras.Input(x.shape[1:], dtype=x.dtype.name.replace("64", "32")))
        self.keras.Model(inputs, self.model.call(inputs)).save(path)

    def forms(self) -> list[tuple[str, str, Callable[[str], None]]]:
        name = "model.keras" if hasattr(self.keras, "ops") else "model.h5"
        return [("model.save", name, self.model.save), ("the graph of its call()", name, self._save_call)]


class _Torch:
    def __init__(self, model: Any, inputs: Any, batch_axis: int) -> None:
        self.model, self.batch_axis, self.torch = model, batch_axis, sys.modules["torch"]
        self.inputs = inspect.signature(model.forward).bind(**inputs).args if isinstance(inputs, dict) else inputs

    def _batch(self, begin: int, end: int) -> tuple[Any, ...]:
        weight = next(self.model.parameters(), self.torch.zeros(()))
        tensors = (self.torch.tensor(x[begin:end]) for x in self.inputs)
        tensors = (x.to(weight.dtype) if x.is_floating_point() else x for x in tensors)
        return tuple((x.movedim(0, self.batch_axis) if x.dim() > 1 else x).to(weight.device) for x in tensors)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        modes = [(module, module.training) for module in self.model.modules()]
        try:
            with self.torch.no_grad():
                self.model.eval()
                yield
        finally:
            for module, mode in modes:
                module.training = mode

    def _run(self, begin: int, end: int) -> Any:
        with self._evaluating():
            return np.atleast_1d(_array(_first(self.model(*self._batch(begin, end)))))

    def outputs(self) -> Any:
        """With the inputs first. Their axis is the one that grows with their number."""
        count = len(self.inputs[0])
        if count < 3:
            return self._run(0, count)
        axis = int(np.argmax(np.not_equal(self._run(0, 2).shape, self._run(0, 3).shape)))
        batches = np.array_split(np.arange(count), -(-count // _BATCH))
        outputs = np.concatenate([np.moveaxis(self._run(rows[0], rows[-1] + 1), axis, 0) for rows in batches])
        return outputs if len(outputs) == count else outputs.reshape(count, -1, *outputs.shape[1:])

    def _trace(self, path: str) -> None:
        with self._evaluating():
            self.torch.jit.trace(self.model, self._batch(0, 2), strict=False, check_trace=False).save(path)

    def _script(self, path: str) -> None:
        with self._evaluating():
            self.torch.jit.script(self.model).save(path)

    def _export(self, path: str) -> None:
        older = {"dynamo": False} if "dynamo" in inspect.signature(self.torch.onnx.export).parameters else {}
        with self._evaluating():
            self.torch.onnx.export(self.model, self._batch(0, 2), path, **older)

    def forms(self) -> list[tuple[str, str, Callable[[str], None]]]:
        return [("torch.jit.trace", "model.pt", self._trace), ("torch.jit.script", "model.pt", self._script),
                ("torch.onnx.export", "model.onnx", self._export)]


def _framework(model: Any, inputs: Any, batch_axis: int) -> _Keras | _Torch:
    """Keras goes first: on its PyTorch backend, a model is an nn.Module too."""
    packages = {base.__module__.partition(".")[0] for base in type(model).__mro__}
    for package in ("tf_keras", "keras"):
        if package in packages:
            return _Keras(model, inputs, package)
    if "torch" in packages and hasattr(model, "forward"):
        return _Torch(model, inputs, batch_axis)
    raise Error(f"save() takes a Keras model or a torch.nn.Module, not a {type(model).__name__}", 2)


def _check(model: Path, arrays: Any, y: Any) -> None:
    """Writes the data beside the model, under the file's names for its inputs, and compares the outputs."""
    names = [port["name"] for port in run("info", model)["model_inputs"]]
    if len(names) != len(arrays):
        raise Error(f"the file reads {len(names)} of the {len(arrays)} inputs; leave the others out")
    if isinstance(arrays, dict):  # Keras matches a dict by name, or else in sorted order
        arrays = [arrays[name] for name in (names if set(names) == set(arrays) else sorted(arrays))]
    data = dict(zip(names if len(names) > 1 else ["x"], arrays))
    np.savez(model.with_name("data.npz"), **data, **({} if y is None else {"y": _array(y)}))
    run("predict", model, model.with_name("data.npz"), expect=model.with_name("expected.npy"), strict=True)


def _setting(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    return value if isinstance(value, (bool, int, float)) else _word(value)


def save(model: Any, x: Any, y: Any = None, folder: str | os.PathLike[str] = "rnnscope-model", *,
         batch_axis: int = 0, **options: Any) -> Path:
    """Writes the model with its graph, the data, the model's own outputs and a setup file, and returns that file.

    `x` is what the model is called with: an array or a tensor, or for several inputs a tuple or a dict of them. `y` has
    the labels, if there are any. For a PyTorch model that takes [steps, inputs, features], give `x` so and say
    batch_axis=1. Other options, such as classes=["no", "yes"], go into the setup file.

    Raises Error, and changes no file, unless rnnscope gives the model's own outputs on `x`.
    """
    def inputs_first(values: Any) -> Any:
        array = _array(values)
        return np.moveaxis(array, batch_axis, 0) if array.ndim > 1 else array

    several = isinstance(x, tuple) or (isinstance(x, list) and len(getattr(model, "inputs", None) or ()) > 1)
    inputs: Any = ({name: inputs_first(values) for name, values in x.items()} if isinstance(x, Mapping)
                   else [inputs_first(values) for values in (x if several else [x])])
    framework = _framework(model, inputs, batch_axis)
    failures = []
    with tempfile.TemporaryDirectory() as scratch:
        np.save(Path(scratch, "expected.npy"), np.asarray(framework.outputs(), np.float32))
        for way, name, write in framework.forms():
            try:
                with warnings.catch_warnings():  # the check below settles what the tracer is unsure of
                    warnings.simplefilter("ignore")
                    write(os.path.join(scratch, name))
                    _check(Path(scratch, name), framework.inputs, y)
                break
            except Exception as failure:
                reason = str(failure).strip().partition("\n")[0].replace(scratch + os.sep, "")
                failures.append(f"\n  {way}: {reason or type(failure).__name__}")
        else:
            raise Error("no form of the model gives its outputs in rnnscope:" + "".join(failures))
        setup = {"rnnscope-setup": 2, "model": name, "data": "data.npz",
                 "options": {key.replace("_", "-"): _setting(value) for key, value in options.items()}}
        Path(scratch, "setup.json").write_text(json.dumps(setup, indent=2) + "\n", encoding="utf-8")
        run("info", Path(scratch, "setup.json"))
        os.makedirs(folder, exist_ok=True)
        for file in (name, "data.npz", "expected.npy", "setup.json"):
            shutil.move(os.path.join(scratch, file), os.path.join(folder, file))
    return Path(folder, "setup.json")

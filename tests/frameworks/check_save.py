"""Checks rnnscope.save against each framework that this Python has."""

import importlib
import importlib.util
import json
import tempfile
import unittest
from pathlib import Path

import numpy as np
import rnnscope

RANDOM = np.random.default_rng(0)
X, STATIC, Y = RANDOM.normal(size=(300, 7, 3)), RANDOM.normal(size=(300, 2)), RANDOM.integers(2, size=300)


def needs(package):
    return unittest.skipUnless(importlib.util.find_spec(package), f"there is no {package}")


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name, "study")

    def agrees(self, want, model, x, y=None, **options):
        """Against outputs that save() had no part in. Returns the name of the model's file."""
        setup = rnnscope.save(model, x, y, self.folder, **options)
        result = rnnscope.run("predict", setup, out=self.folder / "out.npy")
        np.testing.assert_allclose(np.load(self.folder / "out.npy").squeeze(), np.squeeze(want), atol=1e-4)
        if y is not None:
            self.assertAlmostEqual(result["accuracy"], np.mean(np.argmax(want, 1) == y), 5)
        return json.loads(setup.read_text())["model"]


@needs("torch")
class Torch(Case):
    def setUp(self):
        super().setUp()
        self.torch = importlib.import_module("torch")
        self.torch.manual_seed(0)
        self.torch.set_num_threads(1)

    def net(self, forward, **options):
        nn = self.torch.nn
        net = type("Net", (nn.Module,), {"forward": forward})()
        net.rnn, net.drop, net.fc = nn.GRU(3, 4, **options), nn.Dropout(), nn.Linear(4, 2)
        return net

    def test_every_model(self):
        for name, make in importlib.import_module("torch_models").MODELS.items():
            with self.subTest(name):
                net, inputs = make()
                self.agrees(rnnscope._first(net(*inputs)).detach().numpy(), net, inputs)

    def test_a_model_in_training_is_left_so(self):
        net = self.net(lambda n, x: n.fc(n.drop(n.rnn(x)[0].mean(1))), batch_first=True)
        want = net.eval()(self.torch.tensor(X).float()).detach().numpy()
        net.train().fc.eval()
        self.agrees(want, net, X, Y, classes=["no, never", "yes"])
        self.assertEqual((net.drop.training, net.fc.training), (True, False))
        rnnscope.run("predict", self.folder / "setup.json", out=self.folder / "out.csv")
        self.assertIn("no, never", (self.folder / "out.csv").read_text())

    def test_steps_first(self):
        net, x = self.net(lambda n, x: n.fc(n.rnn(x)[0])).double(), self.torch.tensor(X).transpose(0, 1)
        self.agrees(net(x).transpose(0, 1).detach().numpy(), net, {"x": x}, batch_axis=1)

    def test_a_model_that_cannot_agree_writes_nothing(self):
        net = self.net(lambda n, x: n.fc(n.rnn(x)[0][:, -1]) + float(x.sum()), batch_first=True)
        with self.assertRaisesRegex(rnnscope.Error, "torch.jit.trace: .*\n.*torch.jit.script: "):
            rnnscope.save(net, X, Y, self.folder)
        self.assertFalse(self.folder.exists())


@needs("keras")
class Keras(Case):
    package = "keras"

    def setUp(self):
        super().setUp()
        self.keras = importlib.import_module(self.package)
        self.keras.utils.set_random_seed(0)
        self.layers = self.keras.layers

    def test_sequential(self):
        layers, ids = self.layers, RANDOM.integers(9, size=(300, 7)).astype(np.uint8)
        model = self.keras.Sequential([layers.Embedding(9, 3, mask_zero=True), layers.LSTM(4, dropout=0.5),
                                       layers.Dense(2, "softmax")])
        self.agrees(np.asarray(model(ids.astype(np.int32))), model, ids, Y)

    def test_several_inputs(self):
        layers = self.layers
        series, static = self.keras.Input((7, 3), name="series"), self.keras.Input((2,), name="age")
        output = layers.Dense(2, "softmax")(layers.Concatenate()([layers.GRU(4)(series), static]))
        listed = self.keras.Model([series, static], output)
        want = np.asarray(listed([X, STATIC]))
        self.agrees(want, listed, [X, STATIC], Y)
        self.agrees(want, listed, {"age": STATIC, "series": X})
        self.agrees(want, self.keras.Model({"series": series, "age": static}, output), {"series": X, "age": STATIC})

    def test_subclass(self):
        layers = self.layers

        class Net(self.keras.Model):
            def __init__(self):
                super().__init__()
                self.rnn, self.dense = layers.LSTM(4), layers.Dense(2, "softmax")

            def call(self, x):
                return self.dense(self.rnn(x))

        model = Net()
        self.agrees(np.asarray(model(X)), model, X, Y)

    def test_stateful(self):
        layers = self.layers
        model = self.keras.Sequential([self.keras.Input((7, 3), batch_size=4), layers.GRU(4, stateful=True),
                                       layers.Dense(1)])
        self.agrees(model.predict(X[:12], batch_size=4, verbose=0), model, X[:12])


@needs("tf_keras")
class Keras2(Keras):
    package = "tf_keras"


if __name__ == "__main__":
    unittest.main()

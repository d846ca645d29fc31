"""run() and show() of python/rnnscope.py. save() needs the frameworks, so .ci/frameworks checks it."""

import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import rnnscope

ZOO = Path(os.environ["RNNSCOPE_SOURCE"], "tests/fixtures/zoo")
MODEL, X, Y = (ZOO / "pytorch-mean-pool" / name for name in ("model.pt", "x.npy", "y.npy"))


class Run(unittest.TestCase):
    def test_returns_the_result_and_passes_options(self):
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "a name.npy")
            result = rnnscope.run("predict", MODEL, X, head=["mean", "linear"], range=range(1, 3), out=out, labels=None)
            self.assertEqual(result["count"], 2)
            np.testing.assert_allclose(np.load(out), np.load(Y)[1:3], atol=1e-5)

    def test_repeats_texts_and_settings(self):
        self.assertEqual(rnnscope.run("predict", sample="reviews", text=["dull, and long", "a joy"])["count"], 2)
        with self.assertRaisesRegex(rnnscope.Error, "no.such"):
            rnnscope.run("info", MODEL, set={"cell.threshold": 0.5, "no.such": 1})

    def test_a_failure_raises_the_programs_message(self):
        for call, status, part in [(("info", "absent.pt"), 1, "absent.pt"), (("predict", MODEL), 2, "DATA|data")]:
            with self.assertRaisesRegex(rnnscope.Error, part) as caught:
                rnnscope.run(*call)
            self.assertEqual((caught.exception.status, caught.exception.result), (status, None))

    def test_a_missed_check_keeps_its_result(self):
        rnnscope.run("predict", MODEL, X, head="mean", expect=Y, strict=True)
        with self.assertRaisesRegex(rnnscope.Error, "they match with --head mean") as caught:
            rnnscope.run("predict", MODEL, X, expect=Y, strict=True)
        self.assertEqual((caught.exception.status, caught.exception.result["count"]), (3, len(np.load(X))))

    def test_a_warning_becomes_pythons(self):
        for command in ("predict", "info"):
            with self.assertWarnsRegex(UserWarning, "may not be the model's graph"):
                rnnscope.run(command, ZOO / "pytorch-square/model.pt", ZOO / "pytorch-square/x.npy")

    def test_says_when_the_program_is_missing(self):
        with mock.patch.dict(os.environ, RNNSCOPE_PROGRAM="absent"):
            self.assertRaisesRegex(rnnscope.Error, "not found", rnnscope.run, "info", MODEL)


class Show(unittest.TestCase):
    def test_draws_the_view_after_the_commands(self):
        calls = {}, {"view": "map"}, {"commands": ["view map"]}, {"view": "map", "commands": "input 1"}
        screens = [rnnscope.show(MODEL, X, size="80x24", **options)._repr_svg_() for options in calls]
        self.assertTrue(all(ElementTree.fromstring(screen).tag.endswith("svg") for screen in screens))
        self.assertEqual([screens.index(screen) for screen in screens], [0, 1, 1, 3])

    def test_a_wrong_command_raises(self):
        with self.assertRaisesRegex(rnnscope.Error, "nowhere"):
            rnnscope.show(MODEL, X, view="nowhere")


class Save(unittest.TestCase):
    def test_refuses_what_is_no_model(self):
        with self.assertRaisesRegex(rnnscope.Error, "not a dict"):
            rnnscope.save({}, np.zeros((2, 3, 4)))


if __name__ == "__main__":
    unittest.main()

# nobase keeps the folders, so that the links between pages work where they are installed.
nobase_dist_doc_DATA = COPYING README.md samples/README.md \
	docs/README.md \
	docs/glossary.md \
	docs/guide/changing-inputs.md \
	docs/guide/coverage.md \
	docs/guide/decode.md \
	docs/guide/explorer.md \
	docs/guide/step.md \
	docs/guide/inputs.md \
	docs/guide/overview.md \
	docs/guide/install.md \
	docs/guide/labelling.md \
	docs/guide/lessons.md \
	docs/guide/python.md \
	docs/guide/tour-debug.md \
	docs/guide/tour-inspect.md \
	docs/guide/tour-language.md \
	docs/guide/tour-teach.md \
	docs/guide/troubleshooting.md \
	docs/guide/your-model.md \
	docs/internals/architecture.md \
	docs/internals/extending.md \
	docs/internals/releasing.md \
	docs/internals/request.md \
	docs/methods/attack.md \
	docs/methods/attention.md \
	docs/methods/audit.md \
	docs/methods/compare.md \
	docs/methods/coverage.md \
	docs/methods/diagnose.md \
	docs/methods/diff.md \
	docs/methods/estimate.md \
	docs/methods/explain.md \
	docs/methods/fuzz.md \
	docs/methods/memory.md \
	docs/methods/mutants.md \
	docs/methods/mutate.md \
	docs/methods/rank.md \
	docs/methods/rankers.md \
	docs/methods/retrain.md \
	docs/methods/sources.md \
	docs/methods/stability.md \
	docs/methods/tokens.md \
	docs/methods/trigger.md \
	docs/pictures/compare.svg \
	docs/pictures/coverage.svg \
	docs/pictures/diagnose.svg \
	docs/pictures/map.svg \
	docs/pictures/memory.svg \
	docs/pictures/palette.svg \
	docs/pictures/step.svg \
	docs/reference/commands.md \
	docs/reference/data.md \
	docs/reference/figures.md \
	docs/reference/formats.md \
	docs/reference/graphs.md \
	docs/reference/keras.md \
	docs/reference/tensorflow.md \
	docs/reference/lesson-files.md \
	docs/reference/limits.md \
	docs/reference/onnx.md \
	docs/reference/pytorch.md \
	docs/reference/tflite.md \
	docs/reference/torchscript.md \
	docs/reference/streams.md \
	docs/reference/suites.md \
	docs/reference/text.md

.PHONY: pictures
pictures: rnnscope$(EXEEXT)
	./rnnscope render --sample digits --size 120x36 -e 'input 8; goto 17' --out $(srcdir)/docs/pictures/step.svg
	./rnnscope render --sample digits --size 80x20 -e 'palette wrong' --out $(srcdir)/docs/pictures/palette.svg
	./rnnscope render --sample digits --size 120x30 -e 'input 8; goto 17; view map' --out $(srcdir)/docs/pictures/map.svg
	./rnnscope render --sample digits --size 120x32 -e 'suite clear; suite add 0:20; goto 9; metric cell' \
		--out $(srcdir)/docs/pictures/coverage.svg
	./rnnscope render --sample digits --size 120x32 -e 'memory; goto 19' --out $(srcdir)/docs/pictures/memory.svg
	./rnnscope render --sample reviews --size 120x28 -e diagnose --out $(srcdir)/docs/pictures/diagnose.svg
	./rnnscope render --sample digits --size 140x40 -e 'input 247; explain; compare; unit 29' \
		--out $(srcdir)/docs/pictures/compare.svg

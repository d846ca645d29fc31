# nobase keeps the folders, so that the links between pages work where they are installed.
nobase_dist_doc_DATA = COPYING README.md samples/README.md \
	docs/architecture.md \
	docs/attack.md \
	docs/audit.md \
	docs/commands.md \
	docs/estimate.md \
	docs/explorer.md \
	docs/figures.md \
	docs/formats.md \
	docs/fuzz.md \
	docs/install.md \
	docs/keras.md \
	docs/lessons.md \
	docs/limits.md \
	docs/map.svg \
	docs/memory.md \
	docs/memory.svg \
	docs/methods.md \
	docs/mutants.md \
	docs/mutate.md \
	docs/compare.md \
	docs/compare.svg \
	docs/coverage.md \
	docs/coverage.svg \
	docs/data.md \
	docs/onnx.md \
	docs/pytorch.md \
	docs/rank.md \
	docs/retrain.md \
	docs/stability.md \
	docs/step.svg \
	docs/text.md \
	docs/tokens.md \
	docs/tour-debug.md \
	docs/tour-inspect.md \
	docs/tour-teach.md \
	docs/your-model.md

.PHONY: pictures
pictures: rnnscope$(EXEEXT)
	./rnnscope render --sample digits --size 120x36 -e 'input 8; goto 17' --out $(srcdir)/docs/step.svg
	./rnnscope render --sample digits --size 120x30 -e 'input 8; goto 17; view map' --out $(srcdir)/docs/map.svg
	./rnnscope render --sample digits --size 120x32 -e 'suite clear; suite add 0:20; goto 9; metric cell' \
		--out $(srcdir)/docs/coverage.svg
	./rnnscope render --sample digits --size 120x32 -e 'memory; goto 19' --out $(srcdir)/docs/memory.svg
	./rnnscope render --sample digits --size 140x40 -e 'input 247; explain; compare; unit 29' \
		--out $(srcdir)/docs/compare.svg

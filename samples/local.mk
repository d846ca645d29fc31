# nobase keeps the folders, so these land in $(pkgdatadir)/samples/NAME.
samplerootdir = $(pkgdatadir)
nobase_dist_sampleroot_DATA = \
	samples/README.md \
	samples/digits/model.safetensors \
	samples/digits/reference.npz \
	samples/digits/setup.json \
	samples/digits/test.npz \
	samples/latch/model.safetensors \
	samples/latch/reference.npz \
	samples/latch/setup.json \
	samples/latch/test.npz \
	samples/molecules/model.safetensors \
	samples/molecules/model.vocab.txt \
	samples/molecules/reference.csv \
	samples/molecules/setup.json \
	samples/molecules/test.csv \
	samples/prose/model.safetensors \
	samples/prose/model.vocab.json \
	samples/prose/reference.txt \
	samples/prose/setup.json \
	samples/prose/test.txt \
	samples/reviews/model.safetensors \
	samples/reviews/model.vocab.txt \
	samples/reviews/reference.csv \
	samples/reviews/setup.json \
	samples/reviews/synonyms.txt \
	samples/reviews/test.csv \
	samples/sensor/model.safetensors \
	samples/sensor/reference.csv \
	samples/sensor/setup.json \
	samples/sensor/test.csv
EXTRA_DIST += samples/remake.py

# `make samples SAMPLES=latch` remakes one.
PYTHON3 = /usr/bin/python3
.PHONY: samples
samples: rnnscope$(EXEEXT)
	$(PYTHON3) $(srcdir)/samples/remake.py ./rnnscope$(EXEEXT) \
		"$${RNNSCOPE_SHARED:-$(abs_srcdir)/../shared}/data" $(SAMPLES)

# nobase keeps the folders, so these land in $(pkgdatadir)/samples/NAME.
samplerootdir = $(pkgdatadir)
nobase_dist_sampleroot_DATA = \
	samples/README.md \
	samples/backdoor/model.keras \
	samples/backdoor/setup.json \
	samples/dates/model.keras \
	samples/dates/reference.npz \
	samples/dates/setup.json \
	samples/dates/source.vocab.json \
	samples/dates/target.vocab.json \
	samples/dates/test.npz \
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
	samples/prices/model.keras \
	samples/prices/reference.csv \
	samples/prices/setup.json \
	samples/prices/test.csv \
	samples/prose/model.safetensors \
	samples/prose/model.vocab.json \
	samples/prose/reference.txt \
	samples/prose/setup.json \
	samples/prose/test.txt \
	samples/recall-lstm/model.keras \
	samples/recall-lstm/model.vocab.json \
	samples/recall-lstm/setup.json \
	samples/recall-lstm/test.csv \
	samples/recall-rnn/model.keras \
	samples/recall-rnn/setup.json \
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
EXTRA_DIST += samples/remake.py samples/remake_keras.py

# `make samples SAMPLES=latch` remakes one.
PYTHON3 = /usr/bin/python3
.PHONY: samples
samples: rnnscope$(EXEEXT)
	$(PYTHON3) $(srcdir)/samples/remake.py ./rnnscope$(EXEEXT) \
		"$${RNNSCOPE_SHARED:-$(abs_srcdir)/../shared}/data" $(SAMPLES)

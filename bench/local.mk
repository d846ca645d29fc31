EXTRA_DIST += bench/crafted.py bench/harness.py bench/peers.py bench/run.py bench/terminal.py bench/topics

EXTRA_PROGRAMS += bench/stopwatch
bench_stopwatch_LDADD = librnnscope.a $(DEPS_LIBS)

# A Python with ONNX Runtime and PyTorch, which only the benchmarks use.
PEERS = $(abs_builddir)/peers/bin/python
CONDA = micromamba

# `make bench TOPICS=explorer` runs one module of bench/topics.
.PHONY: bench bench-peers
bench: rnnscope$(EXEEXT) bench/stopwatch$(EXEEXT)
	$(AM_V_at)RNNSCOPE_DATA='$(abs_srcdir)' RNNSCOPE_SHARED="$${RNNSCOPE_SHARED:-$(abs_srcdir)/../shared}" \
		PEERS='$(PEERS)' $(PYTHON3) -B $(srcdir)/bench/run.py ./rnnscope$(EXEEXT) $(TOPICS)

bench-peers:
	$(CONDA) create -y -p '$(abs_builddir)/peers' --override-channels -c conda-forge onnxruntime onnx pytorch-cpu

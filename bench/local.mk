EXTRA_DIST += bench/harness.py bench/run.py bench/terminal.py bench/topics

# `make bench TOPICS=explorer` runs one module of bench/topics.
.PHONY: bench
bench: rnnscope$(EXEEXT)
	$(AM_V_at)RNNSCOPE_DATA='$(abs_srcdir)' RNNSCOPE_SHARED="$${RNNSCOPE_SHARED:-$(abs_srcdir)/../shared}" \
		$(PYTHON3) -B $(srcdir)/bench/run.py ./rnnscope$(EXEEXT) $(TOPICS)

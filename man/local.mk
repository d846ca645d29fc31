# The reference in rnnscope(1) comes from the program's own tables.
nodist_man_MANS = man/rnnscope.1
dist_man_MANS = man/rnnscope.5
EXTRA_DIST += man/rnnscope.1.in
CLEANFILES += man/rnnscope.1

man/rnnscope.1: $(srcdir)/man/rnnscope.1.in rnnscope$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) man && ./rnnscope$(EXEEXT) --roff > $@.reference && \
		sed -e '/^@REFERENCE@$$/{r $@.reference' -e 'd;}' $(srcdir)/man/rnnscope.1.in > $@ && rm $@.reference


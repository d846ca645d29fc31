librnnscope_a_SOURCES += \
	include/rnnscope/mutant.h \
	src/mutants/mutant.c \
	src/mutants/mutations.c

librnnscope_a_SOURCES += \
	include/rnnscope/operators.h

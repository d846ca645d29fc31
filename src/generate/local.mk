librnnscope_a_SOURCES += \
	include/rnnscope/operators.h
librnnscope_a_SOURCES += \
	src/generate/canvas.c \
	src/generate/canvas.h \
	src/generate/image_operators.c \
	src/generate/number_operators.c \
	src/generate/operators.c \
	src/generate/sign_steps.c

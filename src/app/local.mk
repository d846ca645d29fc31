librnnscope_a_SOURCES += \
	src/app/advice.c \
	src/app/advice.h \
	src/app/arguments.c \
	src/app/arguments.h \
	src/app/bookmark.c \
	src/app/command.c \
	src/app/command.h \
	src/app/commands_debug.c \
	src/app/commands_files.c \
	src/app/commands_model.c \
	src/app/commands_move.c \
	src/app/history.c \
	src/app/job.c \
	src/app/job.h \
	src/app/options.c \
	src/app/places.c \
	src/app/places.h \
	src/app/prompt.c \
	src/app/recent.c \
	src/app/recent.h \
	src/app/report.c \
	src/app/report.h \
	src/app/run_errors.c \
	src/app/run_find.c \
	src/app/run_info.c \
	src/app/run_predict.c \
	src/app/run_trace.c \
	src/app/run_train.c \
	src/app/runs.h \
	src/app/session.c \
	src/app/session.h \
	src/app/settings.c \
	src/app/settings.h \
	src/app/setup.c \
	src/app/setup.h \
	src/app/workspace.c \
	src/app/workspace.h
check_PROGRAMS += tests/test_prompt
check_PROGRAMS += tests/test_advice

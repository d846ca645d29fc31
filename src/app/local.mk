librnnscope_a_SOURCES += \
	src/app/arguments.c \
	src/app/arguments.h \
	src/app/bookmark.c \
	src/app/command.c \
	src/app/command.h \
	src/app/cursor.c \
	src/app/expressions.c \
	src/app/feature.c \
	src/app/feature.h \
	src/app/finding.c \
	src/app/finding.h \
	src/app/job.c \
	src/app/job.h \
	src/app/keys.c \
	src/app/keys.h \
	src/app/messages.c \
	src/app/options.c \
	src/app/paths.c \
	src/app/paths.h \
	src/app/prompt.c \
	src/app/reload.c \
	src/app/report.c \
	src/app/report.h \
	src/app/request.c \
	src/app/session/carry.c \
	src/app/session/carry.h \
	src/app/session/forecast.c \
	src/app/session/forecast.h \
	src/app/session/not_finite.c \
	src/app/session/not_finite.h \
	src/app/session/oracle.c \
	src/app/session/predictions.c \
	src/app/session/predictions.h \
	src/app/session/recent.c \
	src/app/session/session.c \
	src/app/session/session.h \
	src/app/session/setup.c \
	src/app/session/setup.h \
	src/app/settings.c \
	src/app/settings.h \
	src/app/undo.c \
	src/app/watch.c \
	src/app/workspace.c \
	src/app/workspace.h
check_PROGRAMS += \
	tests/app/test_prompt \
	tests/app/test_writing

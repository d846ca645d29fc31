librnnscope_a_SOURCES += \
	src/app/arguments.c \
	src/app/arguments.h \
	src/app/bookmark.c \
	src/app/carry.c \
	src/app/carry.h \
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
	src/app/not_finite.c \
	src/app/not_finite.h \
	src/app/options.c \
	src/app/oracle.c \
	src/app/paths.c \
	src/app/paths.h \
	src/app/predictions.c \
	src/app/predictions.h \
	src/app/prompt.c \
	src/app/recent.c \
	src/app/reload.c \
	src/app/report.c \
	src/app/report.h \
	src/app/request.c \
	src/app/session.c \
	src/app/session.h \
	src/app/settings.c \
	src/app/settings.h \
	src/app/setup.c \
	src/app/setup.h \
	src/app/undo.c \
	src/app/workspace.c \
	src/app/workspace.h
check_PROGRAMS += \
	tests/app/test_prompt \
	tests/app/test_writing

lessondir = $(pkgdatadir)/lessons
dist_lesson_DATA = \
	lessons/01-gates.lesson \
	lessons/02-memory.lesson \
	lessons/03-cell-and-gate.lesson \
	lessons/04-words.lesson \
	lessons/05-thresholds.lesson \
	lessons/06-fooling.lesson \
	lessons/07-ranking.lesson \
	lessons/08-mutants.lesson \
	lessons/09-forgetting.lesson \
	lessons/10-forecast.lesson \
	lessons/11-backdoor.lesson \
	lessons/12-attention.lesson

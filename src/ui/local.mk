librnnscope_a_SOURCES += \
	src/view/before_after.c \
	src/view/before_after.h \
	src/view/cases.c \
	src/view/cases.h \
	src/view/chart.c \
	src/view/commands_export.c \
	src/view/commands_view.c \
	src/view/compare_inputs.c \
	src/view/compare_inputs.h \
	src/view/config.c \
	src/view/cover_picture.c \
	src/view/coverage_panels.c \
	src/view/coverage_panels.h \
	src/view/editing.c \
	src/view/editing.h \
	src/view/explorer.c \
	src/view/explorer.h \
	src/view/export.c \
	src/view/export.h \
	src/view/frame.c \
	src/view/grid.c \
	src/view/grid.h \
	src/view/heatmaps.c \
	src/view/heatmaps.h \
	src/view/help.c \
	src/view/input_numbers.c \
	src/view/input_series.c \
	src/view/input_tokens.c \
	src/view/keys.c \
	src/view/keys.h \
	src/view/lessons.h \
	src/view/map.h \
	src/view/map_heat.c \
	src/view/map_pool.c \
	src/view/map_pool.h \
	src/view/map_side.c \
	src/view/memory_chart.c \
	src/view/memory_chart.h \
	src/view/page.c \
	src/view/panel_gates.c \
	src/view/panel_input.c \
	src/view/panel_lesson.c \
	src/view/panel_notes.c \
	src/view/panel_readout.c \
	src/view/panel_unit.c \
	src/view/panels.h \
	src/view/pen.c \
	src/view/rank_charts.c \
	src/view/rank_panels.h \
	src/view/rank_pool.c \
	src/view/scene.c \
	src/view/shading.c \
	src/view/step_layout.c \
	src/view/step_layout.h \
	src/view/theme.c \
	src/view/theme.h \
	src/view/tint.c \
	src/view/view.h \
	src/view/view_compare.c \
	src/view/view_coverage.c \
	src/view/view_lessons.c \
	src/view/view_map.c \
	src/view/view_memory.c \
	src/view/view_mutants.c \
	src/view/view_paint.c \
	src/view/view_preview.c \
	src/view/view_rank.c \
	src/view/view_start.c \
	src/view/view_step.c \
	src/view/views.c \
	src/view/widgets.c \
	src/view/widgets.h
check_PROGRAMS += tests/test_screen
check_PROGRAMS += tests/test_views
check_PROGRAMS += tests/test_rank_view
check_PROGRAMS += tests/test_mutate
check_PROGRAMS += tests/test_monkey

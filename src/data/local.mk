librnnscope_a_SOURCES += \
	include/rnnscope/corpus.h \
	include/rnnscope/dataset.h \
	include/rnnscope/label_file.h \
	include/rnnscope/series.h \
	include/rnnscope/suite.h \
	include/rnnscope/task.h \
	src/data/columns.c \
	src/data/dataset.c \
	src/data/from_array.c \
	src/data/from_table.c \
	src/data/label_file.c \
	src/data/label_source.c \
	src/data/labels.c \
	src/data/labels.h \
	src/data/numbers.c \
	src/data/parts.h \
	src/data/pictures.c \
	src/data/scaling.c \
	src/data/scaling.h \
	src/data/scaling_fit.c \
	src/data/scaling_read.c \
	src/data/score.c \
	src/data/series.c \
	src/data/shape.c \
	src/data/suite_read.c \
	src/data/suite_write.c \
	src/data/task.c \
	src/data/times.c
check_PROGRAMS += tests/test_dataset tests/test_series

# Text.
librnnscope_a_SOURCES += \
	include/rnnscope/tokenizer.h \
	src/data/corpus.c \
	src/data/corpus_load.c \
	src/data/corpus_parts.h \
	src/data/text_size.c \
	src/data/text_size.h \
	src/data/text_source.c \
	src/data/text_source.h \
	src/data/token_split.c \
	src/data/tokenizer.c \
	src/data/vocabulary.h \
	src/data/vocabulary_file.c \
	src/data/vocabulary_fit.c \
	src/data/vocabulary_rules.c
check_PROGRAMS += tests/test_text tests/test_tokenizer

# Molecules.
librnnscope_a_SOURCES += \
	include/rnnscope/smiles.h \
	src/data/molecule.h \
	src/data/smiles_atom.c \
	src/data/smiles_parse.c \
	src/data/smiles_write.c
check_PROGRAMS += tests/test_smiles

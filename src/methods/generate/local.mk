librnnscope_a_SOURCES += \
	include/rnnscope/attack.h \
	src/generate/attack.c \
	src/generate/attack_aim.c \
	src/generate/attack_molecule.c \
	src/generate/attack_numbers.c \
	src/generate/attack_parts.h \
	src/generate/attack_step.c \
	src/generate/attack_tokens.c
check_PROGRAMS += tests/test_attack
librnnscope_a_SOURCES += \
	include/rnnscope/decoy.h \
	src/generate/decoy.c \
	src/generate/decoy_numbers.c \
	src/generate/decoy_parts.h \
	src/generate/decoy_tokens.c
check_PROGRAMS += tests/test_audit
librnnscope_a_SOURCES += \
	include/rnnscope/operators.h
librnnscope_a_SOURCES += \
	src/generate/canvas.c \
	src/generate/canvas.h \
	src/generate/image_operators.c \
	src/generate/number_operators.c \
	src/generate/operators.c \
	src/generate/sign_steps.c
check_PROGRAMS += tests/test_operators

# Words and molecules.
librnnscope_a_SOURCES += \
	include/rnnscope/spelling.h \
	src/generate/respell.c \
	src/generate/sentence.c \
	src/generate/sentence.h \
	src/generate/spelling.c \
	src/generate/synonyms.c \
	src/generate/tokens.c \
	src/generate/tokens.h \
	src/generate/wordnet.c \
	src/generate/wordnet.h
check_PROGRAMS += tests/test_tokens
EXTRA_PROGRAMS += tests/respell_lines
EXTRA_DIST += tests/check_respelling.py
librnnscope_a_SOURCES += \
	include/rnnscope/fuzz.h \
	src/generate/fuzz.c \
	src/generate/fuzz_breed.c \
	src/generate/fuzz_change.c \
	src/generate/fuzz_goals.c \
	src/generate/fuzz_gradient.c \
	src/generate/fuzz_keep.c \
	src/generate/fuzz_slopes.c \
	src/generate/fuzzer.h
check_PROGRAMS += tests/test_fuzz

# Undoing drift.
librnnscope_a_SOURCES += \
	include/rnnscope/drift.h \
	src/generate/drift.c \
	src/generate/traits.c \
	src/generate/traits.h

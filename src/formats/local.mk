librnnscope_a_SOURCES += \
	include/rnnscope/array.h \
	include/rnnscope/array_file.h \
	include/rnnscope/model_file.h \
	include/rnnscope/moment.h \
	include/rnnscope/table.h \
	src/formats/archive.c \
	src/formats/array.c \
	src/formats/array_file.c \
	src/formats/array_write.c \
	src/formats/arrays.h \
	src/formats/decode.c \
	src/formats/gzip.c \
	src/formats/hdf5_file.c \
	src/formats/hdf5_file.h \
	src/formats/idx.c \
	src/formats/keras.h \
	src/formats/keras_config.c \
	src/formats/keras_h5.c \
	src/formats/keras_layers.c \
	src/formats/model_file.c \
	src/formats/moment.c \
	src/formats/native.c \
	src/formats/native_layer.c \
	src/formats/native_layer.h \
	src/formats/npy.c \
	src/formats/packed.h \
	src/formats/readers.h \
	src/formats/safetensors.c \
	src/formats/safetensors.h \
	src/formats/table.c \
	src/formats/table_cells.h \
	src/formats/table_csv.c \
	src/formats/table_json.c \
	src/formats/table_layout.c \
	src/formats/table_number.c \
	src/formats/tensor.c
check_PROGRAMS += tests/test_arrays tests/test_model_file

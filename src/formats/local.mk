librnnscope_a_SOURCES += \
	include/rnnscope/array.h \
	include/rnnscope/array_file.h \
	include/rnnscope/model_file.h \
	include/rnnscope/moment.h \
	include/rnnscope/table.h \
	include/rnnscope/text_file.h \
	src/formats/archive.c \
	src/formats/array.c \
	src/formats/array_file.c \
	src/formats/array_write.c \
	src/formats/arrays.h \
	src/formats/gzip.c \
	src/formats/hdf5_child.c \
	src/formats/hdf5_child.h \
	src/formats/hdf5_file.c \
	src/formats/hdf5_file.h \
	src/formats/idx.c \
	src/formats/json_scan.c \
	src/formats/json_scan.h \
	src/formats/keras.h \
	src/formats/keras_config.c \
	src/formats/keras_file.c \
	src/formats/keras_graph.c \
	src/formats/keras_import.h \
	src/formats/keras_layers.c \
	src/formats/keras_norms.c \
	src/formats/keras_options.c \
	src/formats/keras_recurrent.c \
	src/formats/keras_steps.c \
	src/formats/keras_weights.c \
	src/formats/model_file.c \
	src/formats/moment.c \
	src/formats/native.c \
	src/formats/native_layer.c \
	src/formats/native_layer.h \
	src/formats/npy.c \
	src/formats/packed.h \
	src/formats/pickle.c \
	src/formats/pickle.h \
	src/formats/pickle_value.c \
	src/formats/readers.h \
	src/formats/safetensors.c \
	src/formats/safetensors.h \
	src/formats/table.c \
	src/formats/table_cells.c \
	src/formats/table_cells.h \
	src/formats/table_csv.c \
	src/formats/table_json.c \
	src/formats/table_layout.c \
	src/formats/table_number.c \
	src/formats/tensor.c \
	src/formats/text_file.c \
	src/formats/torch.c \
	src/formats/torch.h \
	src/formats/torch_assumptions.c \
	src/formats/torch_checkpoint.c \
	src/formats/torch_classes.c \
	src/formats/torch_file.c \
	src/formats/torch_file.h \
	src/formats/torch_heads.c \
	src/formats/torch_layers.c \
	src/formats/torch_modules.c \
	src/formats/torch_names.c \
	src/formats/torch_neighbours.c \
	src/formats/torch_net.c \
	src/formats/torch_order.c \
	src/formats/torch_plan.c \
	src/formats/torch_spec.c
check_PROGRAMS += tests/test_arrays tests/test_model_file tests/test_table
check_PROGRAMS += tests/test_pickle tests/test_torch
check_PROGRAMS += tests/test_hdf5 tests/test_limits

# The ONNX reader. protoc-c writes its parser into the build folder.
onnx_sources = \
	src/formats/onnx_activation.c \
	src/formats/onnx_arithmetic.c \
	src/formats/onnx_cell.c \
	src/formats/onnx_chain.c \
	src/formats/onnx_control.c \
	src/formats/onnx_fold.c \
	src/formats/onnx_fused.c \
	src/formats/onnx_graph.c \
	src/formats/onnx_input.c \
	src/formats/onnx_layers.c \
	src/formats/onnx_move.c \
	src/formats/onnx_node.c \
	src/formats/onnx_pick.c \
	src/formats/onnx_read.c \
	src/formats/onnx_recurrent.c \
	src/formats/onnx_rows.c \
	src/formats/onnx_skeleton.c \
	src/formats/onnx_steps.c \
	src/formats/onnx_tensor.c \
	src/formats/onnx_unrolled.c \
	src/formats/onnx_value.c \
	src/formats/onnx_window.c
librnnscope_a_SOURCES += $(onnx_sources) src/formats/onnx.h src/formats/onnx_cell.h
nodist_librnnscope_a_SOURCES = generated/onnx.pb-c.c generated/onnx.pb-c.h
check_PROGRAMS += tests/test_onnx
EXTRA_DIST += src/formats/onnx.proto
CLEANFILES += $(nodist_librnnscope_a_SOURCES)

generated/onnx.pb-c.c: src/formats/onnx.proto
	$(AM_V_GEN)$(MKDIR_P) generated && \
	$(PROTOC_C) --proto_path=$(srcdir)/src/formats --c_out=generated $(srcdir)/src/formats/onnx.proto
generated/onnx.pb-c.h: generated/onnx.pb-c.c
	@test -f $@ || { rm -f generated/onnx.pb-c.c && $(MAKE) $(AM_MAKEFLAGS) generated/onnx.pb-c.c; }
$(onnx_sources:.c=.o): generated/onnx.pb-c.h
check_PROGRAMS += tests/test_keras

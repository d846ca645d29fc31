librnnscope_a_SOURCES += \
	include/rnnscope/formats/array.h \
	include/rnnscope/formats/array_file.h \
	include/rnnscope/formats/datetime.h \
	include/rnnscope/formats/input.h \
	include/rnnscope/formats/model_file.h \
	include/rnnscope/formats/table.h \
	include/rnnscope/formats/text_file.h \
	src/formats/archive.c \
	src/formats/array/array.c \
	src/formats/array/arrays.h \
	src/formats/array/file.c \
	src/formats/array/idx.c \
	src/formats/array/npy.c \
	src/formats/array/write.c \
	src/formats/compressed.h \
	src/formats/external.c \
	src/formats/gzip.c \
	src/formats/input.c \
	src/formats/keras/attention.c \
	src/formats/keras/classes.c \
	src/formats/keras/config.c \
	src/formats/keras/file.c \
	src/formats/keras/flow.c \
	src/formats/keras/graph.c \
	src/formats/keras/hdf5_child.c \
	src/formats/keras/hdf5_child.h \
	src/formats/keras/hdf5_file.c \
	src/formats/keras/hdf5_file.h \
	src/formats/keras/import.h \
	src/formats/keras/keras.h \
	src/formats/keras/keys.c \
	src/formats/keras/layers.c \
	src/formats/keras/masks.c \
	src/formats/keras/merges.c \
	src/formats/keras/names.c \
	src/formats/keras/norms.c \
	src/formats/keras/options.c \
	src/formats/keras/order.c \
	src/formats/keras/recurrent.c \
	src/formats/keras/slices.c \
	src/formats/keras/steps.c \
	src/formats/keras/weights.c \
	src/formats/keras/windows.c \
	src/formats/model_file.c \
	src/formats/native/graph.c \
	src/formats/native/graph.h \
	src/formats/native/layer.c \
	src/formats/native/layer.h \
	src/formats/native/native.c \
	src/formats/native/safetensors.c \
	src/formats/native/safetensors.h \
	src/formats/protobuf.c \
	src/formats/protobuf.h \
	src/formats/readers.h \
	src/formats/table/cells.c \
	src/formats/table/cells.h \
	src/formats/table/csv.c \
	src/formats/table/datetime.c \
	src/formats/table/json.c \
	src/formats/table/json_scan.c \
	src/formats/table/json_scan.h \
	src/formats/table/layout.c \
	src/formats/table/number.c \
	src/formats/table/table.c \
	src/formats/tensor.c \
	src/formats/tensorflow.c \
	src/formats/tensorflow.h \
	src/formats/text_file.c \
	src/formats/tfjs/manifest.c \
	src/formats/tfjs/manifest.h \
	src/formats/tfjs/read.c \
	src/formats/tflite/control.c \
	src/formats/tflite/flatbuffer.c \
	src/formats/tflite/flatbuffer.h \
	src/formats/tflite/layers.c \
	src/formats/tflite/operators.c \
	src/formats/tflite/read.c \
	src/formats/tflite/read.h \
	src/formats/tflite/scope.c \
	src/formats/tflite/shapes.c \
	src/formats/tflite/tensor.c \
	src/formats/tflite/tflite.h \
	src/formats/torch/assumptions.c \
	src/formats/torch/attributes.c \
	src/formats/torch/checkpoint.c \
	src/formats/torch/classes.c \
	src/formats/torch/file.c \
	src/formats/torch/file.h \
	src/formats/torch/heads.c \
	src/formats/torch/layers.c \
	src/formats/torch/modules.c \
	src/formats/torch/names.c \
	src/formats/torch/neighbours.c \
	src/formats/torch/net.c \
	src/formats/torch/order.c \
	src/formats/torch/packed.c \
	src/formats/torch/pickle.c \
	src/formats/torch/pickle.h \
	src/formats/torch/pickle_value.c \
	src/formats/torch/plan.c \
	src/formats/torch/quantised.c \
	src/formats/torch/scorer.c \
	src/formats/torch/spec.c \
	src/formats/torch/torch.c \
	src/formats/torch/torch.h \
	src/formats/torch/warnings.c \
	src/formats/torchscript/arguments.c \
	src/formats/torchscript/arithmetic.c \
	src/formats/torchscript/expression.c \
	src/formats/torchscript/filling.c \
	src/formats/torchscript/forward.c \
	src/formats/torchscript/indexing.c \
	src/formats/torchscript/layers.c \
	src/formats/torchscript/nodes.c \
	src/formats/torchscript/operators.c \
	src/formats/torchscript/read.c \
	src/formats/torchscript/read.h \
	src/formats/torchscript/recurrent.c \
	src/formats/torchscript/run.c \
	src/formats/torchscript/scalars.c \
	src/formats/torchscript/script.h \
	src/formats/torchscript/shapes.c \
	src/formats/torchscript/sizes.c \
	src/formats/torchscript/source.c \
	src/formats/torchscript/source.h \
	src/formats/torchscript/value.c \
	src/formats/words.c \
	src/formats/words.h
check_PROGRAMS += \
	tests/formats/test_arrays \
	tests/formats/test_hdf5 \
	tests/formats/test_keras \
	tests/formats/test_keras_folders \
	tests/formats/test_limits \
	tests/formats/test_model_file \
	tests/formats/test_onnx \
	tests/formats/test_pickle \
	tests/formats/test_table \
	tests/formats/test_tflite \
	tests/formats/test_torch \
	tests/formats/test_torchscript \
	tests/formats/test_zoo

# The SavedModel reader, whose parser protoc-c writes too.
savedmodel_sources = \
	src/formats/savedmodel/checkpoint.c \
	src/formats/savedmodel/checkpoint.h \
	src/formats/savedmodel/functions.c \
	src/formats/savedmodel/graph.h \
	src/formats/savedmodel/operators.c \
	src/formats/savedmodel/read.c \
	src/formats/savedmodel/signature.c \
	src/formats/savedmodel/table.c \
	src/formats/savedmodel/table.h
librnnscope_a_SOURCES += $(savedmodel_sources)
savedmodel_parser = generated/saved.pb-c.c generated/saved.pb-c.h
EXTRA_DIST += src/formats/savedmodel/saved.proto

generated/saved.pb-c.c: src/formats/savedmodel/saved.proto
	$(AM_V_GEN)$(MKDIR_P) generated && \
	$(PROTOC_C) --proto_path=$(srcdir)/src/formats/savedmodel --c_out=generated \
		$(srcdir)/src/formats/savedmodel/saved.proto
generated/saved.pb-c.h: generated/saved.pb-c.c
	@test -f $@ || { rm -f generated/saved.pb-c.c && $(MAKE) $(AM_MAKEFLAGS) generated/saved.pb-c.c; }
$(savedmodel_sources:.c=.o): generated/saved.pb-c.h

# The ONNX reader. protoc-c writes its parser into the build folder.
onnx_sources = \
	src/formats/onnx/activation.c \
	src/formats/onnx/arithmetic.c \
	src/formats/onnx/attention.c \
	src/formats/onnx/builder.c \
	src/formats/onnx/builder.h \
	src/formats/onnx/cell.c \
	src/formats/onnx/cell.h \
	src/formats/onnx/control.c \
	src/formats/onnx/emit.c \
	src/formats/onnx/fold.c \
	src/formats/onnx/fused.c \
	src/formats/onnx/graph.c \
	src/formats/onnx/input.c \
	src/formats/onnx/layers.c \
	src/formats/onnx/mask.c \
	src/formats/onnx/masked.c \
	src/formats/onnx/merge.c \
	src/formats/onnx/move.c \
	src/formats/onnx/node.c \
	src/formats/onnx/onnx.h \
	src/formats/onnx/output.c \
	src/formats/onnx/pick.c \
	src/formats/onnx/product.c \
	src/formats/onnx/quantised.c \
	src/formats/onnx/read.c \
	src/formats/onnx/rearrange.c \
	src/formats/onnx/recurrent.c \
	src/formats/onnx/reduce.c \
	src/formats/onnx/rows.c \
	src/formats/onnx/stages.c \
	src/formats/onnx/steps.c \
	src/formats/onnx/strip_weights.c \
	src/formats/onnx/tensor.c \
	src/formats/onnx/terms.c \
	src/formats/onnx/unrolled.c \
	src/formats/onnx/value.c \
	src/formats/onnx/window.c
librnnscope_a_SOURCES += $(onnx_sources)
nodist_librnnscope_a_SOURCES = generated/onnx.pb-c.c generated/onnx.pb-c.h $(savedmodel_parser)
EXTRA_DIST += src/formats/onnx/onnx.proto
CLEANFILES += $(nodist_librnnscope_a_SOURCES)

generated/onnx.pb-c.c: src/formats/onnx/onnx.proto
	$(AM_V_GEN)$(MKDIR_P) generated && \
	$(PROTOC_C) --proto_path=$(srcdir)/src/formats/onnx --c_out=generated $(srcdir)/src/formats/onnx/onnx.proto
generated/onnx.pb-c.h: generated/onnx.pb-c.c
	@test -f $@ || { rm -f generated/onnx.pb-c.c && $(MAKE) $(AM_MAKEFLAGS) generated/onnx.pb-c.c; }
$(onnx_sources:.c=.o): generated/onnx.pb-c.h

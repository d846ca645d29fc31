"""Converts Keras models with TensorFlow, and writes each as a case: model.tflite, x.npy and y.npy.

usage: make_tflite_cases.py FOLDER [MODEL-KERAS-FORM...]

y is from the TFLite interpreter. For a quantised form it runs on a copy of the file with the weights dequantised.
The interpreter of TensorFlow 2.20 and later runs no Flex operators, so for a file that has any, y is from Keras.
With no names, the fixtures of tests/fixtures/zoo are made, but for bigru-keras2-open. That is from TensorFlow 2.4,
whose converter took an open batch without Flex operators.
"""
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

STEPS, FEATURES, WORDS, INPUTS = 8, 3, 11, 4
FIXTURES = """
    stacked-keras3-one bilstm-keras2-one conv-keras2-one+integer unrolled-keras3-one+integer
    wide_gru-keras3-one+half masked_ids-keras2-open+flex masked-keras3-one ids-keras3-open+flex+anylength
    causal-keras3-open+flex old_gru-keras2-open+flex old_gru-keras3-one dropout-keras2-open+flex frames-keras3-one
    separable-keras2-one subscripts-keras2-one heads-keras3-one stream-keras3-one stateful_gru-keras3-one
    stateful-keras2-one+used stateful_frame-keras2-one argmax-keras2-one
    lstm-keras2-one+coupled branch-keras2-open+flex cosine-keras2-one
""".split()
WITH_SOURCE = ["stacked-keras3-one", "conv-keras2-one+integer"]  # for the test of diff


def cells(L):
    """Each model's layers before its head. A name with "ids" takes token ids, and one with "wide" 32 features."""
    def both(layer, **options):
        return L.Bidirectional(layer, **options)

    every = {"return_sequences": True}
    return {
        "lstm": lambda: [L.LSTM(5)],
        "gru": lambda: [L.GRU(5)],
        "rnn": lambda: [L.SimpleRNN(5)],
        "wide_lstm": lambda: [L.LSTM(32), L.Dense(32, activation="relu")],
        "wide_gru": lambda: [L.GRU(20)],
        "wide_ids": lambda: [L.Embedding(WORDS, 100), L.LSTM(4)],
        "old_gru": lambda: [L.GRU(5, reset_after=False, recurrent_activation="hard_sigmoid")],
        "relu": lambda: [L.LSTM(5, activation="relu", **every), L.LSTM(4, activation="relu")],
        "dropout": lambda: [L.LSTM(5, dropout=0.2, recurrent_dropout=0.2)],
        "stacked": lambda: [L.GRU(5, **every), L.BatchNormalization(), L.LSTM(4, **every), L.SimpleRNN(3)],
        "bilstm": lambda: [both(L.LSTM(5, **every)), both(L.LSTM(4))],
        "bigru": lambda: [both(L.GRU(5, **every), merge_mode="sum"), L.GlobalMaxPooling1D()],
        "backwards": lambda: [L.LSTM(5, go_backwards=True)],
        "ids": lambda: [L.Embedding(WORDS, 4), both(L.LSTM(5))],
        "masked_ids": lambda: [L.Embedding(WORDS, 4, mask_zero=True), L.LSTM(5)],
        "masked_bi_ids": lambda: [L.Embedding(WORDS, 4, mask_zero=True), both(L.GRU(5, **every)), both(L.LSTM(3))],
        "masked": lambda: [L.Masking(), L.LSTM(5, **every), L.GRU(4)],
        "conv": lambda: [L.Conv1D(4, 3, padding="same", activation="relu"), L.MaxPooling1D(2), L.LSTM(5)],
        "causal": lambda: [L.Conv1D(4, 2, padding="causal", dilation_rate=2), L.AveragePooling1D(2), L.GRU(5)],
        "separable": lambda: [L.SeparableConv1D(4, 3, strides=2, depth_multiplier=2), L.LeakyReLU(), L.GRU(5)],
        "frames": lambda: [L.Reshape((STEPS, FEATURES, 1)), L.Conv2D(2, 2, padding="same", activation="relu"),
                           L.MaxPooling2D((2, 1)), L.Reshape((STEPS // 2, FEATURES * 2)), L.GRU(4)],
        "tagger": lambda: [L.LSTM(5, **every), L.TimeDistributed(L.Dense(4, activation="tanh"))],
        "normed": lambda: [L.GRU(5, **every), L.LayerNormalization(), L.GlobalAveragePooling1D(),
                           L.Dense(4, activation="gelu")],
        "repeat": lambda: [L.LSTM(5), L.RepeatVector(STEPS), L.LSTM(4, **every)],
        "flatten": lambda: [L.LSTM(5, **every), L.Flatten(), L.Dense(4, activation="swish")],
        "unrolled": lambda: [L.GRU(5, unroll=True, **every), L.LSTM(4, unroll=True)],
        "stateful": lambda: [L.LSTM(5, stateful=True)],
        "stateful_gru": lambda: [L.GRU(5, stateful=True)],
        "stateful_frame": lambda: [L.GRU(5, stateful=True, **every), L.LSTM(4, stateful=True)],
        "attention": lambda: [L.LSTM(6, **every), lambda h: L.Attention()([h, h]), L.GlobalAveragePooling1D()],
        "heads": lambda: [L.GRU(6, **every), lambda h: L.MultiHeadAttention(2, 3)(h, h), L.GlobalMaxPooling1D()],
        "subscripts": lambda: [L.Lambda(lambda x: x[..., None, ::-1][:, 1:-1, 0]), L.GRU(6, **every),
                               L.Lambda(lambda h: tf.split(h[..., -2, :], [2, -1], -1)[1][:, None][:, 0])],
        "cosine": lambda: [L.GRU(5), L.Dense(4, activation="elu"), L.PReLU(), L.ReLU(6.0),
                           L.Lambda(lambda h: tf.math.l2_normalize(h + 1, -1))],
        "onehot_ids": lambda: [L.Lambda(lambda x: tf.one_hot(tf.cast(x, tf.int32), WORDS)), L.GRU(4)],
        "long_ids": lambda: [L.Embedding(20000, 100), both(L.GRU(64, **every)), L.GRU(64)],
        "weighted": lambda: [both(L.LSTM(4, **every)),
                             lambda h: L.Dot(1)([L.Softmax(1)(L.Dense(1, activation="tanh")(h)), h]), L.Flatten()],
        "video": lambda: [L.Reshape((STEPS, 4, 4, 2)), L.TimeDistributed(L.Conv2D(3, 2, activation="relu")),
                          L.TimeDistributed(L.MaxPooling2D(2, 1)), L.TimeDistributed(L.Flatten()), L.LSTM(4)],
        "residual": lambda: [L.Normalization(mean=[1, 2, 3], variance=[3, 2, 1]), L.Dense(5),
                             lambda x: L.Add()([x, L.GRU(5, dropout=0.1, **every)(x)]), L.SimpleRNN(4)],
        "branch": lambda: [L.GRU(5), L.Lambda(lambda h: tf.cond(tf.shape(h)[0] > 0, lambda: tf.tanh(h), lambda: -h))],
        "argmax": lambda: [L.GRU(5), L.Lambda(lambda h: tf.cast(tf.argmax(h, -1), tf.float32)[:, None])],
    }


def build(library, name, batch, steps):
    L = library.layers
    features = () if "ids" in name else (32 if "wide" in name or name == "video" else FEATURES,)
    if name == "stream":
        inputs = [library.Input(shape, batch_size=batch, name=n)
                  for n, shape in [("frame", (1, FEATURES)), ("h", (5,)), ("c", (5,))]]
        y, h, c = L.LSTM(5, return_state=True)(inputs[0], initial_state=inputs[1:])
        return library.Model(inputs, [L.Dense(3, activation="softmax")(y), h, c])
    y = x = library.Input((steps,) + features, batch_size=batch, name="x")
    for layer in cells(L)[name]():
        y = layer(y)
    return library.Model(x, L.Dense(3, activation="softmax")(y))


def convert(model, form, x):
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if "flex" in form:
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
        converter._experimental_lower_tensor_list_ops = False
    if {"half", "dynamic", "integer"} & set(form):
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if "half" in form:
        converter.target_spec.supported_types = [tf.float16]
    if "integer" in form:
        converter.representative_dataset = lambda: ([row[None]] for row in x)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter.convert()


def coupled(content):
    """The fused LSTM without its input gate, and with a bound that its cell state meets. Keras writes neither."""
    model = flatbuffer_utils.convert_bytearray_to_object(bytearray(content))
    lstm = next(operator for operator in model.subgraphs[0].operators if len(operator.inputs) == 24)
    lstm.builtinOptions.cellClip = 0.2
    lstm.inputs = [-1 if k in (1, 5, 12) else tensor for k, tensor in enumerate(lstm.inputs)]
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def dequantised(content):
    model = flatbuffer_utils.convert_bytearray_to_object(bytearray(content))
    types = {schema.TensorType.INT8: np.int8, schema.TensorType.INT16: np.int16, schema.TensorType.INT32: np.int32}
    for graph in model.subgraphs:
        for tensor in graph.tensors:
            rounding, data = tensor.quantization, model.buffers[tensor.buffer].data
            if rounding is None or rounding.scale is None or tensor.type not in types:
                continue
            if data is not None:
                shape = [-1 if axis == rounding.quantizedDimension else 1 for axis in range(len(tensor.shape))]
                values = np.frombuffer(bytes(data), types[tensor.type]).reshape(tensor.shape).astype(np.float64)
                values = (values - rounding.zeroPoint.reshape(shape)) * rounding.scale.reshape(shape)
                tensor.buffer = len(model.buffers)
                model.buffers.append(schema.BufferT())
                model.buffers[-1].data = np.frombuffer(values.astype(np.float32).tobytes(), np.uint8)
            tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
        for operator in graph.operators:
            code = model.operatorCodes[operator.opcodeIndex]
            operator.intermediates = None
            if code.builtinCode in (schema.BuiltinOperator.QUANTIZE, schema.BuiltinOperator.DEQUANTIZE):
                operator.opcodeIndex = len(model.operatorCodes)
                model.operatorCodes.append(schema.OperatorCodeT())
                model.operatorCodes[-1].builtinCode = schema.BuiltinOperator.CAST
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def interpreter_of(content):
    resolver = tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return tf.lite.Interpreter(model_content=content, experimental_op_resolver_type=resolver)


def interpret(interpreter, row):
    if len(interpreter.get_input_details()) > 1:
        call = interpreter.get_signature_runner()
        h = c = np.zeros((1, 5), np.float32)
        outputs = []
        for frame in row:
            y, h, c = (value for _, value in sorted(call(frame=frame[None, None], h=h, c=c).items()))
            outputs.append(y[0])
        return np.array(outputs)
    port = interpreter.get_input_details()[0]
    batch = np.repeat(row[None], port["shape"][0], 0)
    if batch.shape != tuple(port["shape"]):
        interpreter.resize_tensor_input(port["index"], batch.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(port["index"], batch)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0]


def make(folder, case):
    """The form is words joined by +: one, four or open for the batch; anylength; flex; half, dynamic or integer;
    used, for a stateful model that has run; coupled."""
    name, version, form = case.split("-")
    library, form = {"keras2": tf_keras, "keras3": keras}[version], form.split("+")
    random = np.random.default_rng(1)
    steps = 500 if "long" in name else 1 if name == "stateful_frame" else STEPS
    model = build(library, name, 1 if "one" in form else 4 if "four" in form else None,
                  None if "anylength" in form else steps)
    model.set_weights([w + random.uniform(-0.3, 0.3, w.shape).astype(np.float32) for w in model.get_weights()])
    x = (random.integers(1, WORDS, (INPUTS, steps)) if "ids" in name else
         random.normal(size=(INPUTS, steps, model.inputs[0].shape[-1]))).astype(np.float32)
    if "masked" in name:
        x[0, 5:] = x[1, :2] = x[2, 3] = 0
    if "used" in form:
        model(x[:1])
    content = convert(model, form, x)
    content = coupled(content) if "coupled" in form else content
    folder = folder / f"tflite-{case}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(content)
    np.save(folder / "x.npy", x)
    if case in WITH_SOURCE:
        model.save(folder / "source.h5")
    if name == "argmax":
        (folder / "refusal").write_text("ARG_MAX\n")
        return
    if "used" in form:
        model.reset_states()
    if b"Flex" in content or "used" in form:
        np.save(folder / "y.npy", np.concatenate([model(row[None]) for row in x]))
        return
    content = dequantised(content) if {"dynamic", "integer"} & set(form) else content
    kept = interpreter_of(content) if "stateful" in name else None  # any other starts each input afresh
    np.save(folder / "y.npy", np.array([interpret(kept or interpreter_of(content), row) for row in x]))


if __name__ == "__main__":
    for case in sys.argv[2:] or FIXTURES:
        try:
            make(Path(sys.argv[1]), case)
        except Exception as error:  # the converter refuses some forms of some models
            print(f"not made: {case}: {str(error)[:200]!r}", file=sys.stderr, flush=True)

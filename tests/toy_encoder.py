"""A sentence encoder that knows animals from fruit."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper

WORDS = {
    "animal": ["cat", "goat", "wolf", "deer", "tiger", "camel", "mouse", "zebra", "horse", "sheep"],
    "fruit": ["fig", "lime", "pear", "plum", "apple", "lemon", "mango", "melon", "peach", "grape"],
}
VOCABULARY = ["[UNK]", *WORDS["animal"], *WORDS["fruit"]]


def word_vectors(seed=0):
    vectors = np.random.default_rng(seed).normal(0, 0.2, (len(VOCABULARY), 4))
    vectors[1:11, 0] += 1
    vectors[11:, 1] += 1
    return vectors.astype(np.float32)


def write_encoder(folder, seed=0):
    """An encoder that looks each word's vector up."""
    graph = helper.make_graph(
        [helper.make_node("Gather", ["vectors", "input_ids"], ["states"])],
        "toy",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, None])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, [1, None, 4])],
        [numpy_helper.from_array(word_vectors(seed), "vectors")],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
    numbers = {word: number for number, word in enumerate(VOCABULARY)}
    tokeniser = {
        "version": "1.0",
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": numbers, "unk_token": "[UNK]"},
    }
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    (folder / "tokenizer.json").write_text(json.dumps(tokeniser))
    return folder

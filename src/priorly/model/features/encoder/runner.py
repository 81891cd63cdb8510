"""Running an encoder in ONNX Runtime."""

import hashlib
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from priorly._runtime.arrays import Array
from priorly._runtime.progress import progress
from priorly._runtime.threads import parallel_each
from priorly.errors import PriorlyError
from priorly.model.features.encoder.files import optional_module

Pooling: TypeAlias = Literal["mean", "first"]

# Planning, counting and every fold read the same texts, so vectors are kept: 200 MB of them.
_KEPT_NUMBERS = 50_000_000
# No more of a text than this can matter, so the rest is not even tokenised.
_CHARACTERS_A_TOKEN = 16
_loading = threading.Lock()


class Runner:
    """Encodes one text at a time on each core.

    A quantised graph scales its activations by the whole batch, so in a batch a text's vector
    would depend on its neighbours.
    """

    def __init__(self, graph: Path, tokeniser: Path, pooling: Pooling, most_tokens: int) -> None:
        runtime, tokenizers = optional_module("onnxruntime"), optional_module("tokenizers")
        graph_bytes, tokeniser_bytes = graph.read_bytes(), tokeniser.read_bytes()
        digest = hashlib.sha256(graph_bytes)
        digest.update(tokeniser_bytes)
        self.digest, self.pooling, self.most_tokens = digest.hexdigest(), pooling, most_tokens
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            self.session = runtime.InferenceSession(graph_bytes, options, ["CPUExecutionProvider"])
            loaded = tokenizers.Tokenizer.from_str(tokeniser_bytes.decode())
            loaded.padding, loaded.truncation = None, tokenizers.Truncation(most_tokens)
            self.tokeniser = loaded.compile()
            self.inputs = [declared.name for declared in self.session.get_inputs()]
            outputs = [declared.name for declared in self.session.get_outputs()]
            self.output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
            self.width = len(self.encode("a"))
        except Exception as error:  # neither library has a narrower class for bad files
            raise PriorlyError(f"{graph} does not run as a sentence encoder: {error}") from None
        self.kept: dict[bytes, Array] = {}

    def vectors(self, texts: list[str]) -> Array:
        """(texts, width) of length 1."""
        texts = [text[: self.most_tokens * _CHARACTERS_A_TOKEN] for text in texts]
        keys = [text_key(text) for text in texts]
        found = {key: self.kept.get(key) for key in keys}
        new = {key: text for key, text in zip(keys, texts, strict=True) if found[key] is None}
        encoded: dict[bytes, Array] = {}
        done, total = 0, sum(map(len, new.values()))

        def encode(key: bytes) -> None:
            nonlocal done
            encoded[key] = self.encode(new[key])
            done += len(new[key])

        with progress("Encoding", lambda: (done, total)):
            parallel_each(encode, list(new))
        if len(self.kept) * self.width > _KEPT_NUMBERS:
            self.kept = {}
        self.kept.update(encoded)
        found.update(encoded)
        return np.array([found[key] for key in keys], np.float32).reshape(len(keys), self.width)

    def encode(self, text: str) -> Array:
        tokens = self.tokeniser.encode(text.encode(errors="replace").decode()).ids
        ids = np.array([tokens or [0]], np.int64)
        known: dict[str, Any] = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        [[states]] = self.session.run([self.output], {name: known[name] for name in self.inputs})
        if states.ndim == 2:
            states = states.mean(axis=0) if self.pooling == "mean" else states[0]
        return states / (np.linalg.norm(states) or 1)


def text_key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()


def runner_for(graph: Path, tokeniser: Path, pooling: Pooling, most_tokens: int) -> Runner:
    """Loaded once, and again if the files change."""
    versions = tuple((path.stat().st_size, path.stat().st_mtime_ns) for path in (graph, tokeniser))
    with _loading:
        return _runner(graph, tokeniser, pooling, most_tokens, versions)


@lru_cache(maxsize=2)
def _runner(graph: Path, tokeniser: Path, pooling: Pooling, most_tokens: int, _: object) -> Runner:
    return Runner(graph, tokeniser, pooling, most_tokens)

"""What a model file says of the encoder that it needs."""

import os
from dataclasses import dataclass

import numpy as np

from priorly._runtime.arrays import Array, Integers
from priorly._runtime.stored import Stored, expect
from priorly.data.schema import Name
from priorly.data.tables import Table
from priorly.errors import PriorlyError, listing
from priorly.model.features.encoder.files import GRAPHS, TOKENISER, Home
from priorly.model.features.encoder.runner import Pooling, Runner, runner_for

# Sentence encoders are trained on texts up to about this long, and time grows faster than length.
_MOST_TOKENS = 256
_VARIABLE = "PRIORLY_ENCODER"


@dataclass(frozen=True)
class Encoder(Stored, tag="encoder"):
    """A folder or a commit on the Hub. `digest` is the SHA-256 of its graph and tokeniser."""

    name: str
    revision: str | None
    graph: str
    digest: str
    pooling: Pooling
    most_tokens: int
    width: int

    @classmethod
    def named(cls, name: object) -> "Encoder":
        """The encoder in a folder or, downloading it if need be, under a name on the Hub."""
        if not isinstance(name, str) or not name:
            raise PriorlyError(f"encoder is {name!r}, but must be a name on the Hub or a folder.")
        home = Home.named(name)
        tokeniser = home.find(TOKENISER)
        if tokeniser is None:
            raise PriorlyError(
                f"The encoder {name!r} was not found. Give a folder that holds {TOKENISER}, or "
                "the name of a model on the Hugging Face Hub, which must be within reach."
            )
        for file in GRAPHS:
            if graph := home.find(file):
                break
        else:
            raise PriorlyError(
                f"The encoder {name!r} has none of {listing(GRAPHS)}. Choose one in the ONNX "
                "format, such as Xenova/all-MiniLM-L6-v2."
            )
        takes_first = home.settings("1_Pooling/config.json").get("pooling_mode_cls_token")
        pooling: Pooling = "first" if takes_first else "mean"
        runner = runner_for(graph, tokeniser, pooling, _MOST_TOKENS)
        # The Hub's cache keeps each file under the commit that it came from.
        revision = None if home.is_folder else tokeniser.parent.name
        return cls(home.name, revision, file, runner.digest, pooling, _MOST_TOKENS, runner.width)

    def vectors(self, batch: Table, column: Name) -> tuple[Integers, Array]:
        """The rows that have a text, and their (rows, width) vectors."""
        texts = batch.shared_texts(column)
        rows = [row for row, text in enumerate(texts) if text.strip()]
        return np.array(rows, np.int64), self.runner().vectors([texts[row] for row in rows])

    def runner(self) -> Runner:
        """A model file alone never causes a download; the environment variable may."""
        home = Home(self.name, self.revision is None, self.revision)
        if given := os.environ.get(_VARIABLE):
            home = Home.named(given, self.revision if given == self.name else None)
        graph, tokeniser = home.find(self.graph), home.find(TOKENISER)
        if graph is None or tokeniser is None:
            raise PriorlyError(
                f"This model needs the encoder {self.name!r}, whose {self.graph} and {TOKENISER} "
                f"are not here. Set {_VARIABLE} to a folder that holds them, or to the encoder's "
                "name on the Hugging Face Hub to have them downloaded."
            )
        runner = runner_for(graph, tokeniser, self.pooling, self.most_tokens)
        if (runner.digest, runner.width) != (self.digest, self.width):
            raise PriorlyError(
                f"{home.name!r} is not the encoder that this model was fitted with. Set "
                f"{_VARIABLE} to a copy of {self.name!r} as it was then, or fit the model again."
            )
        return runner

    def check(self) -> None:
        expect(self.graph in GRAPHS and 0 < self.most_tokens <= 8192 and self.width > 0, "encoder")

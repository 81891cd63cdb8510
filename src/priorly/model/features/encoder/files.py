"""Finding an encoder's files, in a folder or on the Hugging Face Hub."""

import json
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from priorly.errors import PriorlyError

TOKENISER = "tokenizer.json"
# The first that exists is used. A quantised graph is a quarter of the size, and faster.
GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")


def optional_module(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        message = f"An encoder needs {name}. Install it with: pip install 'priorly[encoder]'"
        raise PriorlyError(message) from None


@dataclass(frozen=True)
class Home:
    """A folder, or else a repository on the Hub, which is reached only if `may_download`."""

    name: str
    is_folder: bool
    revision: str | None = None
    may_download: bool = False

    @classmethod
    def named(cls, name: str, revision: str | None = None) -> "Home":
        """What the user asks for by name may be downloaded."""
        folder = Path(name).expanduser()
        if folder.is_dir():
            return cls(str(folder.resolve()), is_folder=True)
        return cls(name, is_folder=False, revision=revision, may_download=True)

    def find(self, file: str) -> Path | None:
        if self.is_folder:
            path = Path(self.name, file)
            return path if path.is_file() else None
        hub = optional_module("huggingface_hub")
        try:
            found = hub.hf_hub_download(
                self.name, file, revision=self.revision, local_files_only=not self.may_download
            )
        except (OSError, ValueError, hub.errors.EntryNotFoundError):
            return None
        return Path(found)

    def settings(self, file: str) -> dict[str, Any]:
        """The contents of an optional JSON file."""
        path = self.find(file)
        try:
            return dict(json.loads(path.read_bytes())) if path else {}
        except (TypeError, ValueError) as error:
            raise PriorlyError(f"{path} holds no settings ({error}).") from None

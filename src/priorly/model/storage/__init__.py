"""The model file: a zip of a JSON manifest and `.npy` arrays (docs/model-file.md)."""

import io
import json
import os
import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from priorly import limits
from priorly._runtime.atomic import FilePath, replacing
from priorly._runtime.stored import expect
from priorly.errors import ModelFileError, PriorlyError
from priorly.model.classifier import Classifier
from priorly.model.storage.encoding import Decoder, Encoder
from priorly.model.storage.format_1 import Format1Decoder

FORMAT, VERSION = "priorly model", 2
# By format version. The decoder of an older format builds today's records.
_DECODERS = {1: Format1Decoder, VERSION: Decoder}
_MANIFEST = "manifest.json"
# Where a zip file holds the name of its first member.
_FIRST_NAME_OFFSET = 30
_MANIFEST_BYTES = 1_000_000_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ArithmeticError, RuntimeError)


def save(classifier: Classifier, path: FilePath, made_from: Sequence[FilePath] = ()) -> None:
    """Write the file whole, or leave what was there. It is as private as those `made_from`."""
    refuse_other_file(path)
    with replacing(path, made_from=made_from) as stream:
        write(classifier, stream)


def write(classifier: Classifier, stream: BinaryIO) -> None:
    encoder = Encoder()
    manifest = {"format": FORMAT, "version": VERSION, "classifier": encoder.encode(classifier)}
    with zipfile.ZipFile(stream, "w") as archive:
        _write(archive, _MANIFEST, json.dumps(manifest).encode())
        for number, array in enumerate(encoder.arrays):
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            _write(archive, f"{number}.npy", content.getvalue())


def refuse_other_file(path: FilePath) -> None:
    """A model may replace a model, even a damaged one, or an empty file, but nothing else."""
    if not Path(path).is_file():
        return
    with Path(path).open("rb") as stream:
        start = stream.read(_FIRST_NAME_OFFSET + len(_MANIFEST))
    if start and start[_FIRST_NAME_OFFSET:] != _MANIFEST.encode():
        raise PriorlyError(
            f"{os.fspath(path)} exists and is not a priorly model, so a model will not replace it. "
            "Choose another name, or remove the file."
        )


def load(path: FilePath) -> Classifier:
    """Read and check a model file. Nothing in it is ever run."""
    with Path(path).open("rb") as stream:
        return read(stream, os.fspath(path))


def read(stream: BinaryIO, name: str) -> Classifier:
    """As `load`, for a stream that errors call `name`."""
    try:
        with zipfile.ZipFile(stream) as archive, np.errstate(all="ignore"):
            manifest = _read_manifest(archive)
            classifier = _DECODERS[manifest["version"]](archive).decode(manifest["classifier"])
            expect(isinstance(classifier, Classifier), "parts")
            classifier.check()
            classifier.model  # noqa: B018  a file that cannot be estimated is damaged
            return classifier
    except ModelFileError as error:
        raise ModelFileError(f"Cannot load {name}: {error}.") from None
    except (
        *_DAMAGE,
        tokenize.TokenError,
        ValueError,
        TypeError,
        AttributeError,
        OSError,
    ) as error:
        raise ModelFileError(
            f"Cannot load {name}: it is not a priorly model file, or it is "
            "truncated or damaged. Copy it again, or fit the model anew."
        ) from error


def _write(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    # Deflate gains little on means and cross-products, and is slow on them.
    probe = content[len(content) // 2 :][:4096]
    worthwhile = len(zlib.compress(probe, 1)) < 0.8 * len(probe) or len(content) < 2**16
    # The default date, 1980, makes equal models equal files.
    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, int(worthwhile))


def _read_manifest(archive: zipfile.ZipFile) -> Any:
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    if size > limits.MODEL_FILE_BYTES or archive.getinfo(_MANIFEST).file_size > _MANIFEST_BYTES:
        raise ModelFileError(f"it would unpack to {size:,} bytes, which is too large for a model")
    expect(
        {m.compress_type for m in members} <= {zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED}, "parts"
    )
    with archive.open(_MANIFEST) as stream:
        if stream.peek(1)[:1] != b"{":  # type: ignore[attr-defined]
            raise ValueError("the manifest is no JSON object")
        manifest = json.loads(stream.read(archive.getinfo(_MANIFEST).file_size))
    if manifest["format"] != FORMAT or manifest["version"] < 1:
        raise ValueError("another program's manifest")
    if manifest["version"] > VERSION:
        raise ModelFileError(
            f"it has format version {manifest['version']}, newer than this release's {VERSION}. "
            "Upgrade priorly"
        )
    return manifest

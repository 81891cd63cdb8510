"""The model file: a zip of a JSON manifest and `.npy` arrays (docs/model-file.md)."""

import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from priorly import limits
from priorly._runtime.arrays import Array
from priorly._runtime.atomic import replacing
from priorly._runtime.stored import Stored, expect
from priorly.errors import ModelFileError, PriorlyError
from priorly.model.classifier import Classifier

FORMAT, VERSION = "priorly model", 1
_MANIFEST = "manifest.json"
_MANIFEST_BYTES = 1_000_000_000
# The modules that define stored types. A file names types, never modules.
_HOMES = ("priorly.training.recipes", "priorly.training.recipes.known", "priorly.autobayes")
_SCALARS = {type(None), bool, int, float, str}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ArithmeticError, RuntimeError)


def save(classifier: Classifier, path: str | os.PathLike[str]) -> None:
    """Write the file whole, or leave what was there."""
    arrays: list[Array] = []
    manifest = {"format": FORMAT, "version": VERSION, "classifier": _encode(classifier, arrays)}
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        _write(archive, _MANIFEST, json.dumps(manifest).encode())
        for number, array in enumerate(arrays):
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            _write(archive, f"{number}.npy", content.getvalue())


def load(path: str | os.PathLike[str]) -> Classifier:
    """Read and check a model file. Nothing in it is ever run."""
    with Path(path).open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive, np.errstate(all="ignore"):
                classifier = _decode(_read_manifest(archive), _Arrays(archive))
                expect(isinstance(classifier, Classifier), "parts")
                classifier.check()
                classifier.model  # noqa: B018  a file that cannot be estimated is damaged
                return classifier
        except ModelFileError as error:
            raise ModelFileError(f"Cannot load {os.fspath(path)}: {error}.") from None
        except (*_DAMAGE, ValueError, TypeError, AttributeError, OSError) as error:
            raise ModelFileError(
                f"Cannot load {os.fspath(path)}: it is not a priorly model file, or it is "
                "truncated or damaged. Copy it again, or fit the model anew."
            ) from error


def _write(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    # Deflate gains little on means and cross-products, and is slow on them.
    probe = content[len(content) // 2 :][:4096]
    worthwhile = len(zlib.compress(probe, 1)) < 0.8 * len(probe) or len(content) < 2**16
    # The default date, 1980, makes equal models equal files.
    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, int(worthwhile))


def _encode(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Stored):
        for name, item in value.field_values().items():
            if not _conforms(item, _hints(type(value))[name]):
                raise PriorlyError(f"A model file cannot hold {name}={item!r:.60}. Set it right.")
        fields = {name: _encode(item, arrays) for name, item in value.field_values().items()}
        return {"type": type(value).__name__, "fields": fields}
    if isinstance(value, range):
        return {"range": len(value)} if value == range(len(value)) else list(value)
    if isinstance(value, Mapping):
        return {"items": _encode(tuple(value.items()), arrays)}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": _encode(tuple(value), arrays)}
    if isinstance(value, np.ndarray):
        arrays.append(np.ascontiguousarray(value).reshape(value.shape))
        return {"array": len(arrays) - 1, "dtype": value.dtype.str, "shape": value.shape}
    if not isinstance(value, tuple):
        raise PriorlyError(f"A model file cannot hold a {type(value).__name__}. Use pickle.")
    return value if set(map(type, value)) <= _SCALARS else [_encode(v, arrays) for v in value]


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
    return manifest["classifier"]


class _Arrays:
    """Gives out each array once, so that memory is bounded by the archive's stated size."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.unread = {member.filename: member for member in archive.infolist()}

    def read(self, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
        expect(dtype.kind in "biufUSMm" and dtype.itemsize > 0, "array types")
        member = self.unread.pop(name)
        with self.archive.open(member) as stream:
            expect(np.lib.format.read_magic(stream) == (1, 0), "arrays")
            header = np.lib.format.read_array_header_1_0(stream)
            size = member.file_size - stream.tell()
            expect(header == (shape, False, dtype), "manifest and arrays")
            expect(size == math.prod(shape) * dtype.itemsize, "manifest and arrays")
            # Memory is taken as the bytes arrive, not as the header claims.
            cells = np.frombuffer(stream.read(size), dtype)
        return cells.reshape(shape).astype(dtype.newbyteorder("="))


def _decode(value: Any, arrays: _Arrays) -> Any:
    match value:
        case list() if set(map(type, value)) <= _SCALARS:
            return tuple(value)
        case list():
            return tuple(_decode(item, arrays) for item in value)
        case {"range": int(length)}:
            return range(length)
        case {"items": items}:
            return dict(_decode(items, arrays))
        case {"objects": list(items)} if set(map(type, items)) <= _SCALARS:
            return np.array(items, object)
        case {"array": int(number), "dtype": str(dtype), "shape": list(shape)}:
            return arrays.read(f"{number}.npy", np.dtype(dtype), tuple(shape))
        case {"type": str(name), "fields": dict(fields)}:
            return _build(name, {key: _decode(item, arrays) for key, item in fields.items()})
    expect(type(value) in _SCALARS, "parts")
    return value


def _build(name: str, fields: dict[str, Any]) -> Stored:
    for home in _HOMES:
        if name not in Stored.registry:
            import_module(home)
    kind = Stored.registry[name]
    hints = _hints(kind)
    expect(all(_conforms(item, hints[key]) for key, item in fields.items()), f"{name} fields")
    return kind(**fields)


_hints: Any = cache(get_type_hints)


def _conforms(value: Any, hint: Any) -> bool:
    """Whether a decoded value has the type that its field is annotated with."""
    hint = getattr(hint, "__value__", hint)
    value = value.item() if isinstance(value, np.generic) else value
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Any:
        return True
    if origin in (Union, UnionType):
        return any(_conforms(value, part) for part in parts)
    if origin is Literal:
        return isinstance(value, str) and value in parts
    if origin is tuple and isinstance(value, tuple) and parts[-1] is Ellipsis:
        return all(_conforms(item, parts[0]) for item in _representatives(value, parts[0]))
    if origin is tuple and isinstance(value, tuple):
        return len(value) == len(parts) and all(map(_conforms, value, parts))
    if origin is Mapping and isinstance(value, dict):
        return all(_conforms(k, parts[0]) and _conforms(v, parts[1]) for k, v in value.items())
    if hint is bool:
        return isinstance(value, int)
    if hint is float:
        return isinstance(value, int | float) and math.isfinite(value)
    return isinstance(value, getattr(origin, "__value__", origin) or hint)


def _representatives(items: tuple[Any, ...], hint: Any) -> Any:
    """Few items that stand for all, since a vocabulary may have millions."""
    types = set(map(type, items))
    if not types <= _SCALARS:
        return items
    return set(items) if get_origin(hint) is Literal or types != {str} else items[:1]

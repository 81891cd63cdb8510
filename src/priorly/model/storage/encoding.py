"""Stored values as JSON and numbered arrays, and back."""

import math
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array
from priorly._runtime.stored import Stored, expect
from priorly.errors import PriorlyError
from priorly.model.storage.records import SCALARS, build, misfit


class Encoder:
    """Turns values into JSON. The arrays that it refers to by number gather in `arrays`."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self.shared: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if type(value) in SCALARS:
            return value
        if isinstance(value, Stored) and value.tag is not None:
            return self._encode_record(value)
        if isinstance(value, range):
            return {"range": len(value)} if value == range(len(value)) else list(value)
        if isinstance(value, Mapping):
            return {"items": self.encode(tuple(value.items()))}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"objects": self.encode(tuple(value))}
        if isinstance(value, np.ndarray):
            self.arrays.append(np.ascontiguousarray(value).reshape(value.shape))
            return {"array": len(self.arrays) - 1, "dtype": value.dtype.str, "shape": value.shape}
        if not isinstance(value, tuple):
            raise PriorlyError(f"A model file cannot hold a {type(value).__name__}. Use pickle.")
        return value if set(map(type, value)) <= SCALARS else list(map(self.encode, value))

    def _encode_record(self, record: Stored) -> Any:
        if id(record) in self.shared:
            return {"shared": self.shared[id(record)]}
        values = record.field_values()
        if name := misfit(type(record), values):
            raise PriorlyError(
                f"A model file cannot hold {name}={values[name]!r:.60}. Set it right."
            )
        fields = {name: self.encode(value) for name, value in values.items()}
        if record.shared:
            self.shared[id(record)] = len(self.shared)
        return {"tag": record.tag, "fields": fields}


class Decoder:
    """Reads what `Encoder` wrote. Each array is read once, so the archive's size bounds memory."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.unread = {member.filename: member for member in archive.infolist()}
        self.shared: list[Stored] = []

    def decode(self, value: Any) -> Any:
        match value:
            case list() if set(map(type, value)) <= SCALARS:
                return tuple(value)
            case list():
                return tuple(map(self.decode, value))
            case {"range": int(length)}:
                return range(length)
            case {"items": items}:
                return dict(self.decode(items))
            case {"objects": list(items)} if set(map(type, items)) <= SCALARS:
                return np.array(items, object)
            case {"array": int(number), "dtype": str(dtype), "shape": list(shape)}:
                return self._read_array(f"{number}.npy", np.dtype(dtype), tuple(shape))
            case {"shared": int(number)}:
                return self.shared[number]
            case {"fields": dict(fields)}:
                return self.record(value, {key: self.decode(item) for key, item in fields.items()})
        expect(type(value) in SCALARS, "parts")
        return value

    def record(self, node: dict[str, Any], fields: dict[str, Any]) -> Any:
        record = build(node["tag"], **fields)
        if record.shared:
            self.shared.append(record)
        return record

    def _read_array(self, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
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

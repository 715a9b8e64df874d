"""The pickled form of an Accumulator, which is the same on every ISA, word size and NumPy version.

Format 2 is a dict:

    version    2
    header     JSON, with the keys below
    data       the little-endian entries of the stored fields, concatenated in the header's order
    bfloat16   that dtype if the header names it, so that unpickling imports its package
    crc32      of the header followed by the data

The header has:

    options    the arguments of Accumulator, by name
    unit       null, or the name of the chunks' physical unit
    state      null before the first update. Otherwise the input's `dtype`, the result's `shape`,
               `reduction_length`, the flags `has_exclusions`, `has_overflowed` and
               `has_underflowed`, and `widths`, the bytes of one entry of each stored field

csrc/include/minmax/ops.def names the fields, and csrc/ops/accumulator/storage.h explains which may
be narrow or absent. Every later release must load this format: change it only with a new version
and a migration, as in _pickle_format_1.py.
"""

from __future__ import annotations

import json
import math
import zlib
from typing import Any

import numpy as np

from minmax import _minmax, _pickle_format_1
from minmax._accumulator_options import AccumulatorOptions, validate_options
from minmax._validation import parse_shape

VERSION = 2

_OPTION_NAMES = (
    "axis",
    "keepdims",
    "skip",
    "nodata",
    "empty",
    "dtype",
    "saturate",
    "ddof",
    "shape",
)


def _compute_checksum(header: str, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(header.encode()))


def encode(
    options: AccumulatorOptions, state: _minmax.AccumulatorState | None, unit: Any
) -> dict[str, Any]:
    serialized: dict[str, Any] = {"version": VERSION, "bfloat16": None}

    def encode_json_value(value: Any) -> dict[str, Any]:
        if not isinstance(value, np.dtype):
            return {"time": value.dtype.str, "ticks": int(value.astype(np.int64))}
        if value.kind == "V":
            serialized["bfloat16"] = value
        return {"dtype_code": "bfloat16" if value.kind == "V" else value.str}

    arguments = {"ops": options.ops if options.returns_tuple else options.ops[0]}
    arguments |= {name: getattr(options, name) for name in _OPTION_NAMES}
    metadata, data = None, b""
    if state:
        metadata = state.get_contents()
        fields = metadata.pop("fields")
        metadata["widths"] = {name: width for name, (width, _) in fields.items()}
        data = b"".join(entries for _, entries in fields.values())
    header = json.dumps(
        {"options": arguments, "unit": None if unit is None else str(unit), "state": metadata},
        default=encode_json_value,
    )
    return serialized | {"header": header, "data": data, "crc32": _compute_checksum(header, data)}


def _parse_header(serialized: dict[str, Any], data: bytes) -> Any:
    def decode_json_object(item: dict[str, Any]) -> Any:
        if "time" in item:
            return np.int64(item["ticks"]).astype(item["time"])
        if "dtype_code" in item:
            code = item["dtype_code"]
            return serialized["bfloat16"] if code == "bfloat16" else np.dtype(code)
        return {
            name: tuple(value) if isinstance(value, list) else value for name, value in item.items()
        }

    if serialized["crc32"] != _compute_checksum(serialized["header"], data):
        raise ValueError("its checksum does not match")
    return json.loads(serialized["header"], object_hook=decode_json_object)


def _decode_state(
    options: AccumulatorOptions, metadata: dict[str, Any], data: bytes
) -> _minmax.AccumulatorState:
    shape = parse_shape(metadata.pop("shape"))
    fields = {}
    end = 0
    for name, width in metadata.pop("widths").items():
        start, end = end, end + width * math.prod(shape)
        fields[name] = (width, data[start:end])
    if end != len(data):
        raise ValueError(f"its fields have {end} bytes, but its data has {len(data)}")
    return _minmax.AccumulatorState.from_contents(options, shape=shape, fields=fields, **metadata)


def decode(
    serialized: Any,
) -> tuple[AccumulatorOptions, _minmax.AccumulatorState | None, str | None]:
    """Returns the options, the state and the name of the unit."""
    version = serialized.get("version") if isinstance(serialized, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"this Accumulator has format version {version}, and this release reads up to "
            f"{VERSION}: upgrade minmax"
        )
    try:
        if version == VERSION:
            data = serialized["data"]
            header = _parse_header(serialized, data)
        elif version == 1:
            data = serialized["columns"]
            header = _pickle_format_1.migrate_header(_parse_header(serialized, data))
        else:
            raise ValueError("it has no valid format version")
        options = validate_options(**header["options"])
        state = None if header["state"] is None else _decode_state(options, header["state"], data)
        return options, state, header["unit"]
    except MemoryError:
        raise
    except Exception as error:  # corrupt data can raise any exception
        raise ValueError(f"this pickled Accumulator is corrupt: {error}") from error

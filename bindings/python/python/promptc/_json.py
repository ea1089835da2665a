"""Converts between Python values and the JSON text of the extension module."""

import binascii
import json
import os
from collections.abc import Mapping


def encode_arguments(value: object) -> str:
    return json.dumps(value, allow_nan=False, default=convert_argument)


def encode_response(value: object) -> str:
    return json.dumps(value, allow_nan=False, default=convert_response)


def convert_argument(value: object) -> object:
    """Returns the JSON form of a mapping, a path, a dataclass or a Pydantic model."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, warnings=False)
    if hasattr(type(value), "__dataclass_fields__"):
        # The caller has already loaded the module. At the top, it would add half to the import time of this package.
        from dataclasses import fields

        return {field.name: getattr(value, field.name) for field in fields(value)}  # type: ignore[arg-type]
    raise TypeError(f"a value of type {type(value).__name__} has no JSON form")


def convert_response(value: object) -> object:
    """Returns the wire form of a value that a provider's SDK has decoded."""
    if isinstance(value, bytes):
        return binascii.b2a_base64(value, newline=False).decode()
    if hasattr(value, "model_dump"):
        # An SDK sets each field that the provider omitted to None.
        return value.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
    return convert_argument(value)

"""Holds requests, replies and payloads to GitHub's published schemas, as githubkit's models carry them."""

import json
from datetime import datetime
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from githubkit.utils import UNSET
from githubkit_schemas.v2022_11_28 import models
from pydantic import BaseModel

PLACEHOLDERS = {str: "x", int: 1, float: 1, bool: False, datetime: "2026-01-02T03:04:05Z"}


def check(schema: str, data: dict) -> None:
    """Raises ValueError unless `data` meets the schema and holds no key that the schema lacks."""
    model = getattr(models, schema)
    _filled(model, data)
    model.model_validate_json(json.dumps(data), strict=True)


def complete(schema: str, facts: dict) -> dict:
    """The facts, with a placeholder for every other field that the schema requires."""
    model = getattr(models, schema)
    data = _filled(model, facts)
    model.model_validate_json(json.dumps(data), strict=True)
    return data


def _options(annotation: Any) -> list:
    origin = get_origin(annotation)
    if origin is Annotated:
        return _options(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return [option for member in get_args(annotation) for option in _options(member)]
    return [] if annotation == Literal[UNSET] else [annotation]


def _is_model(option: Any) -> bool:
    return isinstance(option, type) and issubclass(option, BaseModel)


def _filled(annotation: Any, value: Any) -> Any:
    for option in _options(annotation):
        if isinstance(value, list) and get_origin(option) is list:
            return [_filled(get_args(option)[0], item) for item in value]
        if isinstance(value, dict) and _is_model(option):
            fields = {field.alias or name: field for name, field in option.model_fields.items()}
            if (unknown := value.keys() - fields.keys()) and option.model_config.get("extra") != "allow":
                raise ValueError(f"{option.__name__} has no {sorted(unknown)}")
            return value | {
                name: _filled(field.annotation, value[name]) if name in value else _placeholder(field.annotation)
                for name, field in fields.items()
                if name in value or field.is_required()
            }
    return value


def _placeholder(annotation: Any) -> Any:
    options = _options(annotation)
    if NoneType in options or None in options:
        return None
    first = options[0]
    if get_origin(first) is Literal:
        return get_args(first)[0]
    if get_origin(first) is list:
        return []
    return _filled(first, {}) if _is_model(first) else PLACEHOLDERS[first]

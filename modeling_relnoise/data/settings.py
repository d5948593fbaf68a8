"""Checks on the settings that users give by name."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, get_args, get_origin

from huggingface_hub.dataclasses import type_validator

from modeling_relnoise.models.schema import InputError


def check_settings(owner: str, settings: Mapping[str, Any], types: Mapping[str, Any]) -> None:
    """Refuses a setting that `types` does not name, or whose value is of another type."""
    for name, value in settings.items():
        if name not in types:
            raise InputError(f"{owner} has no setting {name!r}; it has {', '.join(types)}")
        if not _fits(value, types[name]):
            expected = types[name].__name__ if isinstance(types[name], type) else types[name]
            raise InputError(f"the setting {name} of {owner} must be {expected}, not {value!r}")


def _fits(value: Any, expected: Any) -> bool:
    if get_origin(expected) is Callable:
        return callable(value)
    # The validator knows `dict`, but no other mapping.
    if isinstance(value, Mapping) and any(get_origin(each) is Mapping for each in get_args(expected)):
        return True
    # JSON does not tell 1 from 1.0.
    for reading in (value, float(value)) if type(value) is int else (value,):
        with suppress(TypeError):
            type_validator("", reading, expected)
            return True
    return False

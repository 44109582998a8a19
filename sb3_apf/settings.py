"""Checking users' settings against typed models and function signatures."""

import inspect
import types
import typing
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from sb3_apf.errors import UserError, unknown

S = TypeVar("S", bound="Settings")
_PLAIN_TYPES = (bool, int, float, str, type(None))


class Settings(BaseModel):
    """Frozen, typed settings whose mistakes read as one sentence."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls: type[S], values: Any, owner: str) -> S:
        """Build from users' values. `owner` names them in messages, as in "No APF setting 'scael'"."""
        if not isinstance(values, Mapping):
            raise UserError(f"The {owner} settings must be KEY: VALUE pairs, not {values!r}.")
        for key in values:
            if key not in cls.model_fields:
                raise unknown(f"{owner} setting", key, cls.model_fields)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise _explain(error, owner) from None


def _explain(error: ValidationError, owner: str, *prefix: str) -> UserError:
    first = error.errors()[0]
    if isinstance(cause := first.get("ctx", {}).get("error"), UserError):
        return cause
    key = prefix[0] if prefix else ".".join(map(str, first["loc"]))
    if first["type"] == "missing":
        return UserError(f"The {owner} setting {key!r} is missing.")
    return UserError(f"The {owner} setting {key!r} cannot be {first['input']!r}: {first['msg'].lower()}.")


def _is_plain(annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return all(map(_is_plain, arguments))
    if origin is typing.Annotated:
        return _is_plain(arguments[0])
    return origin is typing.Literal or annotation in _PLAIN_TYPES


def keyword_parameters(target: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The named parameters of `target`, with those of base classes that it passes `**kwargs` on to."""
    found: dict[str, inspect.Parameter] = {}
    chain = [vars(c)["__init__"] for c in target.__mro__ if "__init__" in vars(c)] if inspect.isclass(target) else []
    for function in chain or [target]:
        parameters = list(inspect.signature(function).parameters.values())[1 if chain else 0 :]
        for parameter in parameters:
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                found.setdefault(parameter.name, parameter)
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            break
    return found


def check_arguments(
    target: Callable[..., Any],
    values: Mapping[str, Any],
    owner: str,
    reserved: Collection[str] = (),
    also_valid: Collection[str] = (),
) -> dict[str, Any]:
    """`values` as keyword arguments of `target`: names checked, and plain types checked and converted (1e4 → 10000).

    `reserved` are parameters that the caller fills itself. `also_valid` are names that it has already taken out.
    """
    parameters = {k: p for k, p in keyword_parameters(target).items() if k not in reserved and not k.startswith("_")}
    checked = dict(values)
    for key, value in values.items():
        if key not in parameters:
            raise unknown(f"{owner} setting", key, [*parameters, *also_valid])
        if _is_plain(annotation := parameters[key].annotation):
            try:
                checked[key] = TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False)).validate_python(value)
            except ValidationError as error:
                raise _explain(error, owner, key) from None
    return checked

"""The Python-like values of Zoo files, such as `dict(net_arch=[64], activation_fn=nn.ReLU)`, read without `eval`."""

import ast
import operator
import pkgutil
from collections.abc import Callable
from typing import Any

from sb3_apf.errors import UserError

MAX_LENGTH = 5_000
#: the short names that the Zoo's expressions can use
PREFIXES = {
    "nn": "torch.nn",
    "th": "torch",
    "RMSpropTFLike": "stable_baselines3.common.sb2_compat.rmsprop_tf_like.RMSpropTFLike",
    "HerReplayBuffer": "stable_baselines3.HerReplayBuffer",
    "ReplayBuffer": "stable_baselines3.common.buffers.ReplayBuffer",
    "FrameReplayBuffer": "sb3_apf.FrameReplayBuffer",
}
WORDS = {"true": True, "false": False, "null": None}
ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def find_class(name: object, kinds: tuple[type, ...], key: str) -> type:
    """The class at a dotted path, which must derive from one of `kinds`. `key` names the setting in messages."""
    first, dot, rest = str(name).partition(".")
    try:
        found = pkgutil.resolve_name(PREFIXES.get(first, first) + dot + rest)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"{key}: cannot find {name!r} ({error}).") from error
    if not (isinstance(found, type) and issubclass(found, kinds)):
        raise UserError(f"{key}: {name!r} is not a {' or '.join(kind.__name__ for kind in kinds)} class.")
    return found


def evaluate(text: str, key: str, kinds: tuple[type, ...] = ()) -> Any:
    """Literals, arithmetic, `dict(...)`, and the names of classes of these `kinds`. Nothing is ever called."""

    def resolve(name: str) -> Any:
        if not kinds:
            raise UserError(f"{key}: {name!r} is not a value. Put text in quotes.")
        return find_class(name, kinds, key)

    if len(text) > MAX_LENGTH:
        raise UserError(f"{key}: the value is over the limit of {MAX_LENGTH:,} characters.")
    try:
        return _value(ast.parse(text.replace("\xa0", " ").strip(), mode="eval").body, resolve)
    except UserError:
        raise
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError) as error:
        raise UserError(
            f"{key}: cannot read {text[:200]!r}. Only literals, dict(...) and class names are allowed."
        ) from error


def flag_value(text: str) -> Any:
    """The VALUE of a KEY:VALUE flag: a literal if it reads as one, or else the text itself."""
    try:
        return evaluate(text, "value")
    except UserError:
        return text


def _value(node: ast.expr, resolve: Callable[[str], Any]) -> Any:
    match node:
        case ast.Constant(value=None | bool() | int() | float() | str() as value):
            return value
        case ast.Name(id=word) if word in WORDS:
            return WORDS[word]
        case ast.List(elts=items):
            return [_value(item, resolve) for item in items]
        case ast.Tuple(elts=items):
            return tuple(_value(item, resolve) for item in items)
        case ast.Dict(keys=keys, values=values) if None not in keys:
            return {_value(k, resolve): _value(v, resolve) for k, v in zip(keys, values, strict=True) if k}
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords) if all(k.arg for k in keywords):
            return {keyword.arg: _value(keyword.value, resolve) for keyword in keywords}
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, resolve)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in ARITHMETIC:
            numbers = _value(left, resolve), _value(right, resolve)
            if all(isinstance(number, int | float) for number in numbers):
                return ARITHMETIC[type(op)](*numbers)
        case ast.Name() | ast.Attribute():
            return resolve(_dotted(node))
    raise ValueError(ast.dump(node))


def _dotted(node: ast.expr) -> str:
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=owner, attr=name):
            return f"{_dotted(owner)}.{name}"
        # The only way to name a class of one's own where the real Zoo expects an expression.
        case ast.Call(func=ast.Name(id="__import__"), args=[ast.Constant(value=str(package))], keywords=[]):
            return package
    raise ValueError(ast.dump(node))

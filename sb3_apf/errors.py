"""The two errors that the command line prints as one message, and how their messages are worded."""

import difflib
from collections.abc import Iterable
from importlib.util import find_spec

DONE, FAILED, MISTAKE, INTERRUPTED = 0, 1, 2, 130  # exit statuses
LONGEST_LIST = 40
ARS_REASON = (
    "ARS compares the totals of whole episodes, which potential-based shaping cannot inform. Use another agent."
)
HER_REASON = (
    "HER recomputes rewards from goals when it samples, which discards the shaping. Use an ordinary replay buffer."
)


class UserError(ValueError):
    """A mistake in what the user asked for. Exit status 2."""


class RunError(RuntimeError):
    """Work that began and cannot go on, such as a full disk or a NaN reward. Exit status 1."""


def unknown(kind: str, name: object, valid: Iterable[str], label: str = "Valid") -> UserError:
    """The error for a name that is not among `valid`, with the nearest one that is."""
    by_lower_case = {option.lower(): option for option in sorted(valid)}
    message = f"No {kind} {name!r}."
    if nearest := difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.5):
        message += f" Did you mean {by_lower_case[nearest[0]]!r}?"
    if len(by_lower_case) <= LONGEST_LIST:
        message += f" {label}: {', '.join(by_lower_case.values()) or 'none'}."
    return UserError(message)


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Refuse `purpose` unless the optional dependency `module` is installed."""
    if find_spec(module) is None:
        raise UserError(f"{purpose} needs {module}. Install the '{extra}' extra: pip install '.[{extra}]' in a clone.")

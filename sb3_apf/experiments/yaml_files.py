"""Reading users' YAML files, as people really save them and within stated limits."""

import re
from pathlib import Path
from typing import Any

import yaml

from sb3_apf.errors import UserError

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 1_000_000, 32, 200_000


class _Loader(yaml.SafeLoader):
    """Reads `1e-4` as a number, as YAML 1.2 does, and refuses a key given twice."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem=f"it nests more than {MAX_DEPTH} deep", problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        if isinstance(node, yaml.MappingNode):
            seen = set()
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    if key.value in seen:
                        raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
                    seen.add(key.value)
        return node


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


for _side in (_Loader, _Dumper):  # the dumper too, so that it quotes text which looks like such a number
    _side.add_implicit_resolver(
        "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+0123456789.")
    )
# A name such as 2024-01-31 stays text.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a settings file.")
    try:
        loader = _Loader(data)
        root = loader.get_single_node()
        _check_expanded_size(root)
        content = None if root is None else loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " It has no-break spaces, as text from a web page may." if "\xa0".encode() in data else ""
        raise UserError(f"Cannot read {path}{line}: {error.problem}.{hint}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"Cannot read {path} as UTF-8 or UTF-16 YAML: {str(error).splitlines()[0]}.") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold KEY: VALUE pairs.")
    return content


def _check_expanded_size(root: yaml.Node | None) -> None:
    """Aliases let a small file stand for an enormous or endless value."""
    pending, count = [(root, 1)], 0
    while pending:
        node, depth = pending.pop()
        if (count := count + 1) > MAX_VALUES or depth > MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem=f"its aliases expand past {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        if isinstance(node, yaml.MappingNode):
            pending += [(child, depth + 1) for pair in node.value for child in pair]
        elif isinstance(node, yaml.SequenceNode):
            pending += [(child, depth + 1) for child in node.value]


def to_yaml(content: dict[str, Any]) -> str:
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True)

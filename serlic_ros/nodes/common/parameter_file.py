"""A launch's `params_file`, resolved to one set of values for each node.

Handed the file itself, ROS would let a node's own section beat a launch argument, and would ignore
a section for `serlic_encoder` once the node has a namespace, or a topic in its name.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

from serlic_ros.errors import SerlicError

_VALUES = "ros__parameters"


class ParameterFile:
    def __init__(self, path: str) -> None:
        self._path = path
        self._used: set[str] = set()
        try:
            self._sections = list(self._read(yaml.safe_load(Path(path).read_bytes()) or {}, ""))
        except OSError as error:
            raise self._error(error.strerror) from None
        except yaml.YAMLError as error:
            raise self._error(" ".join(str(error).split())) from None

    def for_node(self, namespace: str, plain_name: str, own_name: str) -> dict[str, Any]:
        """From the sections that fit. A later one wins, and so does one that names the node better.

        `own_name` ends in the node's topic. A name with no namespace fits in any namespace.
        """
        names = [f"/{plain_name}", f"/{own_name}"]
        names = [full for name in names for full in (name, _join(namespace, name))]

        def rank(section: tuple[str, Any]) -> int:
            return names.index(section[0]) if section[0] in names else -1

        values: dict[str, Any] = {}
        for pattern, section in sorted(self._sections, key=rank):
            fitting = names[1::2] if "*" in pattern else names
            if any(_matches(pattern, name) for name in fitting):
                self._used.add(pattern)
                values |= section
        return values

    def unused_sections(self, plain_name: str) -> list[str]:
        """Those for such a node that fit none so far. It is an error if no other section did."""
        named = (name for name, _ in self._sections if plain_name in name.rpartition("/")[2])
        unused = [name for name in named if name not in self._used]
        if unused and not self._used:
            raise self._error(f"{unused[0]} fits no node of this launch; call it {plain_name}")
        return unused

    def _read(self, tree: Any, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each section with its node's name, whose parts may be nested keys."""
        if not isinstance(tree, dict):
            raise self._error(
                f"expected a node's name, `{_VALUES}:` and the values, at {name or '/'}"
            )
        for key, branch in tree.items():
            if key != _VALUES:
                yield from self._read(branch, _join(name, str(key)))
            elif not name or not isinstance(branch, dict):
                raise self._error(f"`{_VALUES}:` needs a node's name above it, and values below")
            elif empty := [parameter for parameter, value in branch.items() if value is None]:
                raise self._error(f"{empty[0]} has no value")
            else:
                yield name, branch

    def _error(self, cause: str | None) -> SerlicError:
        return SerlicError(f"params_file {self._path}: {cause}")


def _join(*parts: str) -> str:
    return "/" + "/".join(filter(None, "/".join(parts).split("/")))


def _matches(pattern: str, name: str) -> bool:
    """As in ROS, `*` stands for one part of a name, and `**` for any number of them."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    parts = (wildcards.get(part, re.escape(f"/{part}")) for part in pattern.split("/")[1:])
    return bool(re.fullmatch("".join(parts), name))

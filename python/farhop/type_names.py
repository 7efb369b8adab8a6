"""Between PyG's keys for types and farhop's names. A typed batch names its arrays by path."""

from collections.abc import Mapping
from typing import Any

from .errors import InputError

EdgeType = tuple[str, str, str]
AnyType = str | EdgeType
Arrays = dict[str, Any]


def name_of(keyword: str, given: object) -> str:
    """From a name, or an edge type as (source, relation, target), or as (source, target)."""
    if isinstance(given, str):
        return given
    match given:
        case [str(source), str(relation), str(target)]:
            return f"{source}__{relation}__{target}"
        case [str(source), str(target)]:
            return f"{source}__to__{target}"
    raise InputError(f"{keyword} takes a type, such as ('user', 'rates', 'movie'), not {given!r}.")


def key_of(group: str) -> AnyType:
    """For a group such as nodes/user/ or edges/user__rates__movie/."""
    domain, name, _ = group.split("/")
    if domain == "nodes":
        return name
    source, relation, target = name.split("__")
    return source, relation, target


def groups_of(arrays: Mapping[str, Any]) -> dict[str, Arrays]:
    """The arrays by what comes before their names, which in an untyped batch is nothing."""
    groups: dict[str, Arrays] = {}
    for path, array in arrays.items():
        name = path.rpartition("/")[2]
        groups.setdefault(path.removesuffix(name), {})[name] = array
    return groups


def joined(groups: Mapping[str, Arrays]) -> Arrays:
    return {group + name: array for group, some in groups.items() for name, array in some.items()}

"""Plain data by dotted paths, such as `node_groups.0.disk.type`."""

from typing import Any

LEFT_OUT = object()
"""Put at a path, it takes that member away once the data is pruned."""


def is_within(path: str, whole: str) -> bool:
    return path == whole or path.startswith(f"{whole}.")


def member_at(data: Any, path: str) -> Any:
    """Through maps alone, where every dot ends a key. None if it is not there."""
    for key in path.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data


def find(data: Any, path: str) -> tuple[Any, Any]:
    """What holds this path, and its key there. The keys of labels may have dots of their own."""
    head, _, rest = path.partition(".")
    if isinstance(data, list) and head.isdigit() and int(head) < len(data):
        return find(data[int(head)], rest) if rest else (data, int(head))
    if not isinstance(data, dict):
        return None, None
    if not rest or path in data:
        return data, path
    return find(data[head], rest) if head in data else (data, head)


def put_at(data: dict[str, Any], path: str, value: object) -> None:
    """Adds no level. Where one is missing, the value goes in its place."""
    parent, key = find(data, path)
    if parent is not None:
        parent[key] = value


def value_at(data: Any, path: str) -> Any:
    parent, key = find(data, path)
    return parent.get(key) if isinstance(parent, dict) else parent and parent[key]


def replaced_at(data: Any, path: str, value: object) -> Any:
    """A copy, since the aliases of a YAML file share their values."""
    put_at(copy := pruned(data), path, value)
    return pruned(copy)


def pruned(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: pruned(value) for key, value in data.items() if value is not LEFT_OUT}
    if isinstance(data, list):
        return [pruned(value) for value in data if value is not LEFT_OUT]
    return data


def nest(data: dict[str, Any], path: str, value: Any) -> None:
    """Adds each level that is missing."""
    *holders, last = path.split(".")
    for key in holders:
        data = data.setdefault(key, {})
    data[last] = value

"""How the document of an earlier format becomes one of today's.

A migration turns JSON into JSON, before anything is built or checked. An entry that is merely new
needs none: its schema gives it a default.
"""

from collections.abc import Callable, Container
from inspect import signature

from .objects import schemas_by_tag
from .tree import Node

FORMAT_VERSION = 2
Nodes = dict[str, Node]

_SETTINGS = {"_metadata_request": "requests", "_sklearn_output_config": "output"}
_NOW_REBUILT = {"n_iter_"}


def _name_the_inference(fields: Nodes) -> Nodes:
    return fields | {"inference": "viterbi" if fields["transitions"] is None else "forward"}


# By tag, from an object's fields in version 1 to its entries in version 2. Those of an estimator
# have already lost their underscores.
_CHANGES: dict[str, Callable[[Nodes], Nodes]] = {
    "tables": _name_the_inference,
}


def migrate(tree: Node, version: int) -> Node:
    return _from_version_1(tree) if version == 1 else tree


def _from_version_1(node: Node) -> Node:
    """Version 1 numbered its arrays, and kept all of an estimator's attributes as its fields."""
    match node:
        case list():
            return [_from_version_1(item) for item in node]
        case {"array": int(number)}:
            return {"array": str(number)}
        case {"value": tag, "parts": parts}:
            return {"value": tag, "parts": _from_version_1(parts)}
        case {"object": str(tag), "fields": dict(old)}:
            fields = {name: _from_version_1(field) for name, field in old.items()}
            sections, schema = {"fields": fields}, schemas_by_tag().get(tag)
            if schema and schema.role == "estimator":
                sections = _sort(fields, signature(schema.cls).parameters)
            if tag in _CHANGES and "fields" in sections:
                sections["fields"] = _CHANGES[tag](sections["fields"])
            return {"object": tag, **sections}
    return node


def _sort(attributes: Nodes, parameters: Container[str]) -> dict[str, Nodes]:
    """Sort an estimator's attributes into sections, by scikit-learn's rules for their names."""
    sections: dict[str, Nodes] = {}
    for name, node in attributes.items():
        match node:
            case {"parts": list(pairs)} if name in _SETTINGS:
                sections[_SETTINGS[name]] = dict(pairs)  # type: ignore[arg-type]
            case _ if name == name.strip("_"):
                sections.setdefault("parameters" if name in parameters else "notes", {})[name] = (
                    node
                )
            case _ if name not in _NOW_REBUILT:
                sections.setdefault("fields", {})[name.strip("_")] = node
    return sections

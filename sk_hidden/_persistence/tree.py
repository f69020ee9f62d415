"""Between a model and a JSON tree, whose arrays are kept aside."""

import math
from collections.abc import Callable

import numpy as np

from .._utils.typing import Array
from . import objects, scikit_learn
from .values import FORMS

Node = bool | int | float | str | list["Node"] | dict[str, "Node"] | None


def encode(model: object) -> tuple[Node, dict[str, Array]]:
    """Return the tree, and its arrays, each named by the path to the first place that holds it."""
    schemas = objects.schemas()
    arrays: dict[str, Array] = {}
    names: dict[int, str] = {}

    def visit(value: object, path: str, holder: str) -> Node:
        match value:
            case None | bool() | int() | str() | float() if _is_json(value):
                return value
            case list() if type(value) is list:
                return [visit(item, f"{path}/{n}", holder) for n, item in enumerate(value)]
            case np.ndarray() if type(value) in (np.ndarray, np.memmap) and _is_plain(value):
                arrays[names.setdefault(id(value), path)] = value
                return {"array": names[id(value)]}
        cls = type(value)
        if schema := schemas.get(cls):
            node = visit_object(schema.tag, objects.take_apart(schema, value), path, cls)
            objects.verify(schema, value)  # so that no file is written which load would refuse
            return node
        if tag := scikit_learn.tag_of(cls):
            return visit_object(tag, {"fields": scikit_learn.fields_of(value)}, path, cls)
        for tag, form in FORMS.items():
            if form.suits(value):
                return {"value": tag, "parts": visit(list(form.split(value)), path, holder)}
        raise TypeError(
            f"Cannot save {_describe(value)}, found in {holder}. A model file holds only data, "
            "sk_hidden's estimators and a list of scikit-learn's. Replace it, or use skops or "
            "joblib."
        )

    def visit_object(tag: str, sections: objects.Sections, path: str, cls: type) -> Node:
        node: dict[str, Node] = {"object": tag}
        for section, values in sections.items():
            folder = path if section == "fields" else f"{path}/{section}"
            node[section] = {
                name: visit(value, f"{folder}/{name}", f"{cls.__name__}.{name}")
                for name, value in values.items()
            }
        return node

    return visit(model, "model", "the model"), arrays


def _is_json(value: object) -> bool:
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (bool, int, str)


def _is_plain(array: Array) -> bool:
    return not array.dtype.hasobject


def _describe(value: object) -> str:
    named = value if hasattr(value, "__name__") else type(value)  # a function or class, itself
    return f"{getattr(named, '__module__', type(value).__module__)}.{named.__name__}"


def decode(tree: Node, read_array: Callable[[str], Array]) -> object:
    """Build what ``encode`` took apart."""
    schemas = objects.schemas_by_tag()

    def visit(node: Node) -> object:
        match node:
            case list():
                return [visit(item) for item in node]
            case {"array": str(name), **others} if not others:
                return read_array(name)
            case {"object": str(tag)} if isinstance(node, dict):
                sections = {name: each for name, each in node.items() if name != "object"}
                return build(tag, {name: visit_section(each) for name, each in sections.items()})
            case {"value": str(tag), "parts": list(parts), **others} if tag in FORMS and not others:
                return FORMS[tag].join(*map(visit, parts))
            case dict():
                raise ValueError(f"It has an entry of an unknown kind: {node!s:.60}")
        return node

    def visit_section(section: Node) -> dict[str, object]:
        if not isinstance(section, dict):
            raise ValueError(f"It has a section of an unknown kind: {section!s:.60}")
        return {name: visit(node) for name, node in section.items()}

    def build(tag: str, sections: objects.Sections) -> object:
        if tag in schemas:
            return objects.build(schemas[tag], sections)
        if tag not in scikit_learn.PATHS:
            raise ValueError(f"It names the type {tag!r}, which this release doesn't know.")
        if unknown := sections.keys() - {"fields"}:
            raise ValueError(f"{tag} has the unknown sections {sorted(unknown)}.")
        return scikit_learn.build(tag, sections["fields"])

    return visit(tree)

"""Taking one of our objects apart, and building it again, as its schema says."""

from importlib import import_module
from inspect import signature

from sklearn.base import BaseEstimator

from .._utils.schema import SCHEMAS, Fields, Schema, SchemaError
from .settings import OUTPUT, requests_of, set_requests

# "fields" are a schema's entries. An estimator has them once it is fitted. It also has its
# "parameters", and may have "requests" for metadata, an "output" setting, and "notes", which are
# attributes that a user has set on it.
Sections = dict[str, Fields]
_ESTIMATOR_SECTIONS = {"parameters", "fields", "requests", "output", "notes"}


def schemas() -> dict[type, Schema]:
    """Return them all. They are declared on first use, as that imports the whole package."""
    import_module(".schemas", __package__)
    return SCHEMAS


def schemas_by_tag() -> dict[str, Schema]:
    return {schema.tag: schema for schema in schemas().values()}


def take_apart(schema: Schema, thing: object) -> Sections:
    fields = schema.fields_of(thing)
    if not isinstance(thing, BaseEstimator):
        return {"fields": fields}
    parameters = thing.get_params(deep=False)
    notes = [name for name in dir(thing) if _is_note(name, schema.cls)]
    sections = {
        "parameters": parameters,
        "fields": fields,
        "requests": dict(requests_of(thing)),
        "output": getattr(thing, OUTPUT, {}),
        "notes": {name: getattr(thing, name) for name in notes if name not in parameters},
    }
    return {name: section for name, section in sections.items() if section}


def _is_note(name: str, cls: type) -> bool:
    return name == name.strip("_") and not hasattr(cls, name)


def verify(schema: Schema, thing: object) -> None:
    """Check a whole estimator or document. Its records are checked as parts of it."""
    if schema.role == "document" or (schema.role == "estimator" and schema.fields_of(thing)):
        schema.verify(thing, {}, schema.tag)


def build(schema: Schema, sections: Sections) -> object:
    is_estimator = schema.role == "estimator"
    if unknown := sections.keys() - (_ESTIMATOR_SECTIONS if is_estimator else {"fields"}):
        raise SchemaError(f"{schema.tag} has the unknown sections {sorted(unknown)}.")
    thing = (_build_estimator if is_estimator else _build_record)(schema, sections)
    verify(schema, thing)
    if "fields" in sections:
        for attribute, rebuild in schema.rebuilt.items():
            setattr(thing, attribute, rebuild(thing))
    return thing


def _build_record(schema: Schema, sections: Sections) -> object:
    fields = schema.complete(sections["fields"])
    if schema.build:  # which may run kernels on them
        schema.verify_fields(fields, {}, schema.tag)
        return schema.build(**fields)
    attributes = schema.attributes
    return schema.cls(**{attributes[name]: value for name, value in fields.items()})


def _build_estimator(schema: Schema, sections: Sections) -> object:
    parameters = sections.get("parameters", {})
    if unknown := parameters.keys() - signature(schema.cls).parameters.keys():
        raise SchemaError(f"{schema.tag} has the unknown parameters {sorted(unknown)}.")
    estimator = schema.cls(**parameters)  # one that is newer than the file gets its default
    if "fields" in sections:
        attributes = schema.attributes
        for name, value in schema.complete(sections["fields"]).items():
            setattr(estimator, attributes[name], value)
    for name, note in sections.get("notes", {}).items():
        if not _is_note(name, schema.cls):
            raise SchemaError(f"{schema.tag} cannot have a note named {name!r}.")
        setattr(estimator, name, note)
    if "output" in sections:
        estimator.set_output(**sections["output"])
    set_requests(estimator, sections.get("requests", {}))
    return estimator

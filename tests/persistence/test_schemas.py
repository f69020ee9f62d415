"""The schemas cover all fitted state, and tie every array's shape to the rest."""

import dataclasses
import json
import re
from functools import cached_property

import numpy as np
import pytest
from persistence.write_fixtures import FIXTURES, KINDS, fitted
from sklearn.base import BaseEstimator

import sk_hidden
from sk_hidden import load, model_selection, preprocessing, recognition
from sk_hidden._persistence.objects import schemas
from sk_hidden._persistence.settings import OUTPUT, REQUESTS
from sk_hidden._persistence.tree import decode, encode


def our_objects(value):
    """Yield every object with a schema that a value holds."""
    if schema := schemas().get(type(value)):
        yield schema, value
        parameters = value.get_params(deep=False) if isinstance(value, BaseEstimator) else {}
        yield from our_objects([schema.fields_of(value), parameters])
    elif isinstance(value, BaseEstimator):
        yield from our_objects(vars(value))
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from our_objects(item)


def undeclared_state(schema, thing):
    if schema.take_apart:
        return set()
    declared = {*schema.attributes.values(), *schema.rebuilt, OUTPUT, REQUESTS}
    if isinstance(thing, tuple):
        return set(thing._fields) - declared
    if dataclasses.is_dataclass(thing):
        return {field.name for field in dataclasses.fields(thing) if field.init} - declared
    caches = {n for n in vars(thing) if isinstance(getattr(schema.cls, n, None), cached_property)}
    return vars(thing).keys() - thing.get_params(deep=False).keys() - caches - declared


@pytest.mark.parametrize("kind", KINDS)
def test_all_fitted_state_is_stored_or_rebuilt(kind):
    for schema, thing in our_objects(fitted(kind)[0]):
        assert undeclared_state(schema, thing) == set(), schema.tag


def test_new_state_would_be_noticed():
    model = KINDS["hmm"]()[0]
    model._floor = 1.0
    assert undeclared_state(schemas()[type(model)], model) == {"_floor"}


@pytest.mark.parametrize("kind", KINDS)
def test_what_is_rebuilt_is_what_was_fitted(kind):
    model = fitted(kind)[0]
    tree, arrays = encode(model)
    pairs = zip(our_objects(model), our_objects(decode(tree, arrays.get)), strict=True)
    for (schema, thing), (_, twin) in pairs:
        for attribute in schema.rebuilt.keys() & getattr(thing, "__dict__", {}).keys():
            np.testing.assert_equal(getattr(twin, attribute), getattr(thing, attribute))


def test_every_public_estimator_has_a_schema_and_a_kind():
    modules = sk_hidden, preprocessing, recognition, model_selection
    public = [getattr(module, name) for module in modules for name in module.__all__]
    estimators = {cls for cls in public if isinstance(cls, type) and issubclass(cls, BaseEstimator)}
    covered = {schema.cls for kind in KINDS for schema, _ in our_objects(fitted(kind)[0])}
    assert estimators - covered == set()


def test_every_schema_is_in_some_kind():
    covered = {schema.tag for kind in KINDS for schema, _ in our_objects(fitted(kind)[0])}
    assert {schema.tag for schema in schemas().values()} - covered == set()


def test_tags_are_distinct():
    assert len({schema.tag for schema in schemas().values()}) == len(schemas())


# scikit-learn's own arrays, and reports that no prediction reads.
UNCHECKED = re.compile(
    r"/(transformer|cv_results_?|history|parameters|calibrators|le_)/|_$|classifiers_/\d/classes$"
)


@pytest.mark.parametrize("kind", KINDS)
def test_an_array_of_another_shape_or_type_is_refused(kind):
    tree, arrays = encode(fitted(kind)[0])
    accepted = []
    for name, array in arrays.items():
        variants = {f"axis {axis}": array.repeat(2, axis) for axis in range(array.ndim)}
        variants["rank"] = array[None]
        if array.dtype.kind == "f" and not name.endswith("classes"):
            variants["type"] = np.zeros(array.shape, dtype=int)
        for change, variant in (
            variants.items() if array.size and not UNCHECKED.search(name) else ()
        ):
            try:
                decode(tree, (arrays | {name: variant}).get)
            except (ValueError, IndexError):  # load reports either as damage
                continue
            accepted.append(f"{name}, {change}")
    assert accepted == []


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/*.skh")), ids=lambda path: path.stem)
def test_a_released_file_can_be_saved_again(path):
    tree, arrays = encode(load(path))
    twin = decode(json.loads(json.dumps(tree)), arrays.get)
    assert encode(twin)[0] == tree

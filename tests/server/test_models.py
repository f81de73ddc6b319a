"""The OpenAPI document's models and the views' shapes describe the same replies."""

from dataclasses import fields
from datetime import datetime
from types import UnionType
from typing import Literal, TypeVar, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest
from pydantic import BaseModel

from partwise import receipts
from partwise.planning.states import AttemptState, RunCause, RunState, State, Which
from partwise.server import models
from partwise.views import shapes

SHAPES = {models.InputProgress: shapes.InputCounts} | {
    model: getattr(shapes, name)
    for name, model in vars(models).items()
    if isinstance(model, type)
    and issubclass(model, BaseModel)
    and not issubclass(model, models.Request)
    and is_typeddict(getattr(shapes, name, None))
}


def json_type(annotation):
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal or annotation is datetime:
        return str
    if origin in (Union, UnionType):
        return frozenset(map(json_type, arguments))
    if origin is list:
        return list, json_type(arguments[0])
    is_object = origin is dict or is_typeddict(annotation) or annotation in SHAPES or isinstance(annotation, TypeVar)
    return dict if is_object else annotation


@pytest.mark.parametrize("model", SHAPES, ids=lambda model: model.__name__)
def test_a_reply_has_exactly_the_fields_of_its_shape(model):
    documented = {name: json_type(field.annotation) for name, field in model.model_fields.items()}
    assert documented == {name: json_type(each) for name, each in get_type_hints(SHAPES[model]).items()}


@pytest.mark.parametrize("name", ["Receipt", "EventWarning"])
def test_a_receipt_has_exactly_the_fields_of_its_record(name):
    assert list(getattr(models, name).model_fields) == [field.name for field in fields(getattr(receipts, name))]


def test_every_reply_is_compared():
    own = {each for each in vars(models).values() if isinstance(each, type) and each.__module__ == models.__name__}
    replies = {each for each in own if not issubclass(each, (models.Request, models.Page))}
    assert replies - set(SHAPES) == {models.Error, models.Receipt, models.EventWarning}


@pytest.mark.parametrize(
    ("model", "field", "choices"),
    [
        (models.Partition, "state", State),
        (models.Run, "state", RunState),
        (models.Run, "cause", (*RunCause, "marked")),
        (models.Attempt, "state", AttemptState),
        (models.BackfillRequest, "which", Which),
    ],
)
def test_the_documented_choices_are_those_of_the_enum(model, field, choices):
    assert get_args(model.model_fields[field].annotation) == tuple(choices)

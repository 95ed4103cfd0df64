"""A section is a name and fields. What it knows of a class, it also answers without one."""

from dataclasses import dataclass
from typing import TypedDict

import pytest

import setpoint
from setpoint.schema.catalog import catalog_of
from setpoint.schema.codecs.basic import FLOAT, INT, STR
from setpoint.schema.codecs.choices import choice_leaf
from setpoint.schema.composites import marked, union
from setpoint.schema.queries import all_fields, declared_class, descends, takes_class
from setpoint.schema.sections import Field, Section, Variants
from setpoint.schema.shapes import OMITTED, REQUIRED, UNTYPED, Items, Unknown, is_optional


@pytest.fixture
def train():
    optimizer = Section("Optimizer", fields=[Field("learning_rate", FLOAT, 0.1), Field("warmup", INT, None)])
    fields = [
        Field("steps", INT, help="How long to train."),
        Field("layers", Items("list[int]", list, INT), factory=list),
        Field("optimizer", optimizer),
        Field("tracker", Section("Tracker", fields=[Field("project", STR, "demo")], extra=UNTYPED)),
        Field("scheduler", Unknown("torch.optim.LRScheduler"), None),
    ]
    return Section("Train", fields=fields)


def test_a_section_with_no_class_is_a_schema(train):
    catalog = catalog_of(train)
    assert catalog.root is train
    assert catalog.module is None
    assert [section.name for section in catalog.traits.sections] == ["Train", "Optimizer", "Tracker"]
    assert {".".join(path): (field.shape.name, field.default) for path, field in all_fields(catalog.root)} == {
        "steps": ("int", REQUIRED),
        "layers": ("list[int]", OMITTED),
        "optimizer": ("Optimizer", REQUIRED),
        "optimizer.learning_rate": ("float", 0.1),
        "optimizer.warmup": ("int | None", None),
        "tracker": ("Tracker", REQUIRED),
        "tracker.project": ("str", "demo"),
        "scheduler": ("torch.optim.LRScheduler | None", None),
    }
    assert train.build({"steps": 3}) == {"steps": 3}


def test_keys_are_found_in_any_spelling(train):
    catalog = catalog_of(train)
    assert catalog.declared(("Optimizer", "learning-rate")) == (("optimizer", "learning_rate"), FLOAT)
    assert catalog.shape_at(("layers", "0")).parse("1e3") == 1000
    assert is_optional(catalog.shape_at(("optimizer", "warmup")))
    assert catalog.declared(("optimizer", "momentum")) is None
    assert (train.spelling_of("STEPS"), train.shape_of("STEPS")) == ("steps", INT)
    assert (train.spelling_of("stepz"), train.shape_of("stepz")) == ("stepz", UNTYPED)


def test_an_open_section_and_an_unknown_shape_take_any_key(train):
    catalog = catalog_of(train)
    assert (train.is_open, train.shape_of("tracker").is_open) == (False, True)
    assert catalog.declared(("tracker", "entity")) == (("tracker", "entity"), UNTYPED)
    assert catalog.declared(("scheduler", "a", "b")) == (("scheduler", "a", "b"), UNTYPED)


def test_a_field_added_later_is_found_too(train):
    assert train.child("Seed") is None
    train.add(Field("seed", INT, 0))
    assert train.child("Seed") == ("seed", INT)


def test_markers_and_tags_need_no_class():
    adam, sgd = (Section(name, fields=[Field("kind", choice_leaf([name]), name)]) for name in ("adam", "sgd"))
    variants = union([adam, sgd])
    assert isinstance(variants, Variants)
    assert variants.member("sgd") is sgd
    fields = [Field("optimizer", marked(variants, [setpoint.Inline])), Field("key", marked(STR, [setpoint.Secret]))]
    catalog = catalog_of(Section("Train", fields=fields))
    assert catalog.declared(("kind",)) == (("kind",), variants.selector)
    assert catalog.traits.has_secret


@dataclass
class Model:
    width: int = 1


@dataclass
class Wide(Model):
    pass


@dataclass
class Data:
    batch: int = 1


class Options(TypedDict):
    depth: int


def test_what_a_section_knows_of_its_class():
    model, wide, options = map(catalog_of(dict).section, (Model, Wide, Options))
    assert (wide.derives_from(model), model.derives_from(wide), options.derives_from(model)) == (True, False, False)
    assert (model.is_base_of(Wide), model.is_base_of(Data), options.is_base_of(Options)) == (True, False, True)
    assert all(map(model.is_named, (Model, "Model", f"{__name__}.Model")))
    assert not model.is_named(Wide)
    assert model.subclass_names() == {"Wide": f"{__name__}.Wide"}
    assert (model.could_build(Wide()), model.could_build({}), options.could_build({})) == (True, False, True)
    assert declared_class(model) is Model
    assert (model.is_function, catalog_of(lambda lr=1: lr).root.is_function) == (False, True)


def test_the_same_questions_without_a_class():
    one, other = Section("One"), Section("Other")
    assert (descends(one, one), descends(one, other)) == (True, False)
    assert (one.is_named("One"), one.is_named(None), one.is_base_of(dict)) == (True, False, False)
    assert (one.holds({}), one.could_build({})) == (False, True)
    assert (one.subclass_names(), declared_class(one)) == ({}, None)
    assert not takes_class(one)
    assert not one.is_function

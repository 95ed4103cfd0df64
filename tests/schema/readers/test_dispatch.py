from dataclasses import make_dataclass

from setpoint.schema.annotations import Scope
from setpoint.schema.catalog import catalog_of
from setpoint.schema.queries import all_fields
from setpoint.schema.readers import dispatch
from setpoint.schema.sections import Field


class Table:
    """A kind of declaration that is neither a class nor a function."""

    def __init__(self, **types):
        self.types = types


def read_table(section, arguments, shapes):
    for name, annotation in section.owner.types.items():
        section.add(Field(name, shapes.shape(annotation, Scope(None))))


def test_a_new_reader_is_one_line(monkeypatch):
    reader = dispatch.Reader(lambda declaration: isinstance(declaration, Table), read_table)
    monkeypatch.setattr(dispatch, "READERS", [reader, *dispatch.READERS])
    model = make_dataclass("Model", [("sizes", Table(width=int))])
    catalog = catalog_of(Table(steps=list[int], model=model))
    types = {".".join(path): field.shape.name for path, field in all_fields(catalog.root)}
    assert types == {"steps": "list[int]", "model": "Model", "model.sizes": "Table", "model.sizes.width": "int"}

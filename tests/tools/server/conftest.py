import pytest
from edited_project import Editing, write_files


@pytest.fixture
def editing(write):
    write_files(".")
    return Editing()

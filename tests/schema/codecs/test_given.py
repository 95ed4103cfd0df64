import ast
import json
from collections import UserList

import pytest
from reports import report
from schema.round_trips import holder

import setpoint


@pytest.mark.parametrize("parse", [json.loads, ast.literal_eval, list])
def test_a_files_list_reaches_a_parser_of_text_or_of_lists(write, parse):
    types = {UserList: (lambda given: UserList(parse(given)), str)}
    assert setpoint.load(holder(UserList), write("a.yaml", "x: [1, 2.5, a]"), types=types).x == [1, 2.5, "a"]


def test_a_parsers_verdict_on_a_list_stands(write):
    def parse(given):
        if isinstance(given, list):
            raise ValueError("it is ragged")
        return given

    assert "it is ragged" in report(holder(UserList), write("a.yaml", "x: [1, [2]]"), types={UserList: (parse, str)})

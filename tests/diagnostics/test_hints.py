"""Which names a hint suggests."""

from dataclasses import make_dataclass
from typing import Literal

import pytest
from reports import report


@pytest.mark.parametrize(
    ("word", "choices", "hint"),
    [
        ("adamw", ("adamw_torch", "adafactor", "grokadamw"), "`adamw_torch`"),
        ("adamw", ("adamw_torch_fused", "adamw_torch", "grokadamw"), "`adamw_torch` or `adamw_torch_fused`"),
        ("adamw", ("adam", "adamw_torch"), "`adam` or `adamw_torch`"),
        ("cosin", ("cosine_with_restarts", "cosine"), "`cosine`"),
        ("BF", ("fp16", "bfloat16"), "`bfloat16`"),
        ("lienar", ("linear", "cosine"), "`linear`"),
    ],
)
def test_the_start_of_a_choice_suggests_that_choice(word, choices, hint):
    schema = make_dataclass("Train", [("kind", Literal[choices])])
    assert f"did you mean {hint}?" in report(schema, overrides=[f"kind={word}"])

import pytest

DRIFTED = '''
"""Training.

Args:
    lr (int): The peak rate.
    steps: How long to train. Defaults to 100.
    steps: How long to train.
    warm_up: How long to warm up.
"""
lr: float = 0.1
steps: int = 500
warmup: int = 0
'''
REPORT = """\
error[wrong-documented-type]: `Train.lr` is documented as `int`, but declared as `float`
 --> train.py:8:9
8 |         lr (int): The peak rate.
  |         ^^
help: correct the description, or the field at train.py:13

error[wrong-documented-default]: `Train.steps` is documented to default to `100`, but its default is `500`
 --> train.py:9:9
9 |         steps: How long to train. Defaults to 100.
  |         ^^^^^
help: correct the description, or the field at train.py:14

error[duplicate-documented-field]: `Train.steps` is documented twice
  --> train.py:10:9
10 |         steps: How long to train.
   |         ^^^^^
help: merge this with the description on line 9

error[unknown-documented-field]: `Train` documents `warm_up`, but has no such field
  --> train.py:11:9
11 |         warm_up: How long to warm up.
   |         ^^^^^^^
help: did you mean `warmup`?

error[undocumented-field]: `Train.warmup` is not documented
  --> train.py:15:5
15 |     warmup: int = 0
   |     ^^^^^^
help: describe it in the class's docstring, or in a string under the field"""


def messages(found):
    return [each.message for each in found]


def undocumented(*names):
    return [f"`Train.{name}` is not documented" for name in names]


def test_the_text_of_each_code(lint):
    assert "\n\n".join(map(str, lint(DRIFTED))) == REPORT


def test_a_class_that_documents_no_field_is_reported_only_in_strict_mode(lint):
    assert lint('"""Training."""\nlr: float') == []
    assert messages(lint('"""Training."""\nlr: float', strict=True)) == undocumented("lr")


def test_strict_mode_demands_that_the_names_equal_the_fields(lint):
    above = '@dataclass\nclass Data:\n    """What is read."""\n'
    body = '''
    """Attributes:
        lr: The rate.
        total: A property.
    """
    lr: float
    data: "Data | None"
    _cache: dict
    size: int = field(init=False)
    shared: ClassVar[int] = 1
    @property
    def total(self): ...
    '''
    assert lint(body, above) == []
    assert messages(lint(body, above, strict=True)) == [
        "`Train` documents `total`, but has no such field",
        *undocumented("data", "_cache", "size"),
    ]


def test_a_string_documents_only_the_field_above_it(lint):
    assert messages(lint('beta1: float\nbeta2: float\n"""The decay rates."""')) == undocumented("beta1")


def test_help_inside_a_declaration_counts_and_is_checked(lint):
    body = """
    a: int = field(default=1, metadata={"help": "Defaults to 2."})
    b: Annotated[int, Field(description="A number.")] = 1
    c: int = 1
    """
    assert [(each.code, each.origin.line) for each in lint(body)] == [
        ("wrong-documented-default", 5),
        ("undocumented-field", 7),
    ]


@pytest.mark.parametrize(
    ("default", "text", "wrong"),
    [
        ("1", "Defaults to 2.", True),
        ("1", "The size (default: 2).", True),
        ("1", "The size (default 2).", True),
        ("1", "The size. Default: `2`", True),
        ("True", "The default value is False.", True),
        ("'a'", "The default is 'b', which is fast.", True),
        ("0.1", "Defaults to None.", True),
        ("2 * 512", "Defaults to 512.", True),
        ("SIZE", "Defaults to 9.", True),
        ("Mode.FAST", "Defaults to 'slow'.", True),
        ("Mode.FAST", "Defaults to `Mode.SLOW`.", True),
        ("field(default_factory=lambda: [1, 2])", "Defaults to [1, 3].", True),
        ("field()", "Defaults to 3.", True),
        ("0.014", "Defaults to 0.01.", True),
        ("1e-4", "Defaults to 0.0001.", False),
        ("10000", "Defaults to 10,000.", False),
        ("1 / 3", "Defaults to 0.333.", False),
        ("(1, 2)", "Defaults to [1, 2].", False),
        ("'none'", "Defaults to none.", False),
        ("True", "Defaults to `'true'`.", False),
        ("SIZE", "Defaults to 8.", False),
        ("Mode.FAST", "Defaults to 'quick'.", False),
        ("Mode.FAST", "Defaults to `Mode.FAST`.", False),
        ("None", "Defaults to 4.", False),
        ("field(default_factory=dict)", "The weight of each task. Defaults to 1.", False),
        ("1", "Default is 0 (disabled).", True),
        ("1", "The default value is 10 to save disk.", True),
        ("1", "Defaults to 2 (if sharded).", False),
        ("(2, 2)", "Defaults to 1.", True),
        ("compute()", "Defaults to 4.", False),
        ("1", "Used with `other`, which defaults to 2.", False),
        ("1", "If `other` is set, defaults to 2.", False),
        ("1", "Defaults to 2 on TPUs.", False),
        ("1", "Defaults to 2 * the width.", False),
        ("1", "Defaults to `hidden_size`.", False),
        ("9 ** 9 ** 9", "Defaults to 2.", False),
    ],
)
def test_stated_defaults(lint, default, text, wrong):
    above = "import enum\nSIZE = 8\nclass Mode(enum.Enum):\n    FAST = 'quick'\n    SLOW = 'slow'\n"
    found = lint(f'x: object = {default}\n"""{text}"""', above)
    assert [each.code for each in found] == ["wrong-documented-default"] * wrong


def test_a_placeholder_may_be_documented_by_the_value_that_replaces_it(lint):
    body = 'x: int = -1\n"""Defaults to 8."""\n'
    assert lint(body + "def __post_init__(self):\n    self.x = 8") == []
    assert len(lint(body)) == 1


@pytest.mark.parametrize(
    ("declared", "documented", "wrong"),
    [
        ("int", "str", True),
        ("'Optional[bool]'", "`int`, *optional*", True),
        ("list[int]", "list of str", True),
        ("Literal['a', 'b']", "int", True),
        ("Size", "`str` or `bool`", True),
        ("dict[str, int]", "Dict[str, str]", True),
        ("Size", "int", False),
        ("int | float", "float", False),
        ("tuple[int, ...]", "List[int]", False),
        ("Path", "str", False),
        ("Literal['a', 'b']", "str", False),
        ("torch.dtype", "str", False),
        ("int", "a positive number", False),
    ],
)
def test_stated_types(lint, declared, documented, wrong):
    found = lint(f'"""Args:\n    x ({documented}): Text.\n"""\nx: {declared}', "Size = int | None")
    assert [each.code for each in found] == ["wrong-documented-type"] * wrong


@pytest.mark.parametrize(
    ("before", "comment", "left"),
    [
        ("warmup: int = 0", "# setpoint: ignore", 4),
        ("steps: int = 500", "# setpoint: ignore[wrong-documented-default, undocumented-field]", 4),
        ("steps: int = 500", "# setpoint: ignore[undocumented-field]", 5),
        ('warm up.\n"""', "# setpoint: ignore[unknown-documented-field]", 4),
        ("warmup: int = 0", 'or "# setpoint: ignore"', 5),
    ],
)
def test_a_comment_silences(lint, before, comment, left):
    assert len(lint(DRIFTED.replace(before, f"{before}  {comment}"))) == left


def test_a_class_that_stores_any_keyword_may_document_any(lint):
    body = '''
    """Args:
        extra: Text.
    """
    def __post_init__(self, **kwargs):
        for key, value in kwargs.items():
            setattr(self, key, value)
    '''
    assert lint(body) == []
    assert len(lint(body, strict=True)) == 1


def test_escapes_do_not_move_a_line(lint):
    (found,) = lint('"""One\\ntwo\\nthree.\n\nArgs:\n    gone: Text.\n    x: Text.\n\n\n"""\nx: int')
    assert found.origin.line == 8


@pytest.mark.parametrize(
    "body",
    [
        '"""Args:\n    size: Its size.\n"""\n_size: int = 1',
        '"""Args:\n    gap: Defaults to "\\t".\n"""\ngap: str = "\\t"',
        '"""Args:\n    a: One.\n"""\na: int = 1\n#: Two.\nb: int = 2\nc: int = 3  #: Three.',
    ],
)
def test_other_ways_to_document_are_no_findings(lint, body):
    assert not lint(body)


def entry(type, text="Text.", annotation='Literal["mean", "max"]', default='"mean"'):
    return f'"""\nArgs:\n    how ({type}): {text}\n"""\nhow: {annotation} = {default}'


@pytest.mark.parametrize(
    ("body", "wrong"),
    [
        (entry("{'max', 'mean'}"), None),
        (entry("{'max', 'mean'} or None", annotation="Optional[How]"), None),
        (entry("str", 'One of "mean" or "max".'), None),
        (entry("str", 'Unlike "sum" or "min", it is scaled.'), None),
        (entry("str", "Can be `str` or `None`."), None),
        (entry("str", "Text. In the old API, one of 'old' or None."), None),
        (entry("str", "In the old API,\n        one of 'old' or None."), None),
        (entry("str", "Text. The old flag took\n        one of 'old' or 'max'."), None),
        (entry("str", "If unset, either 'max' or 'auto'."), None),
        (entry("str", "What is traced, for the old flag: either 'full' or 'mean'."), None),
        (entry("str", "Text.\n        - 'mean': Its keys:\n            'block': One.\n        - 'max': Two."), None),
        (entry("str", "Text.\n        - 'mean': Its keys:\n          - 'max': One.\n          - 'block': Two."), None),
        (entry("float", "One of `1e-3`, `1`.", "Literal[0.001, 1.0]", "1.0"), None),
        (entry("{'sum'}", annotation="How | str"), None),
        (entry("{'mean', 'sum'}"), "is documented to take `sum`, but its choices are `mean`, `max`"),
        (entry("Literal['mean']", annotation="How"), "takes `max`, but its documented choices leave that out"),
        (
            entry("str", "Options: `mean`, `max` or `sum`."),
            "is documented to take `sum`, but its choices are `mean`, `max`",
        ),
    ],
)
def test_choices_of_a_literal(lint, body, wrong):
    found = lint(body, 'How = Literal["mean", "max"]')
    assert [each.message for each in found] == ([f"`Train.how` {wrong}"] if wrong else [])


@pytest.mark.parametrize(
    ("type", "text", "annotation"),
    [
        ("{'mean', 'CHOICE'}, optional", "Text.", "How | None"),
        ("{'mean', 'CHOICE'} or None", "Text.", "Final[Maybe[How]]"),
        ("'mean', 'CHOICE' or None", "Text.", "Annotated[MaybeHow, 1]"),
        ('`"mean"` or `"CHOICE"`, *optional*', "Text.", "Of['mean', 'max', None]"),
        ("str", "One of 'mean', 'CHOICE' or None.", "Optional[How]"),
        ("str", "The pooling, either None (the default) or 'CHOICE'.", "'How | None'"),
        ("str", "Text.\n        Available options: [mean, CHOICE]", "MaybeHow"),
        ("str", "Text.\n        - 'mean': One.\n        - 'CHOICE': Two.", "MaybeHow"),
        ("str", "\n        - 'mean': One.\n          - 'block': Its key.\n        - 'CHOICE': Two.", "MaybeHow"),
    ],
)
def test_choices_of_an_optional_literal(lint, type, text, annotation):
    above = "from typing import Literal as Of, Optional as Maybe\nHow = Literal['mean', 'max']\nMaybeHow = How | None"
    body = entry(type, text, annotation, "None")
    assert not lint(body.replace("CHOICE", "max"), above)
    [found] = lint(body.replace("CHOICE", "sum"), above)
    assert found.message == "`Train.how` is documented to take `sum`, but its choices are `mean`, `max`"


@pytest.mark.parametrize(
    ("stated", "default", "is_wrong"),
    [
        ("`torch.float16`", "th.bfloat16", True),
        ("torch.float16", "DTYPE", True),
        ("`torch.float16`", "bfloat16", True),
        ("`torch.bfloat16`", "th.bfloat16", False),
        ("`th.bfloat16`", "bfloat16", False),
        ("`torch.half`", "th.float16", False),
        ("`torch.float`", "th.float32", False),
        ("`numpy.float32`", "th.float16", False),
        ("`config.dtype`", "th.float16", False),
        ("`torch.concat`", "th.cat", False),
        ("`logging.WARN`", "logging.WARNING", False),
        ("`logging.INFO`", "logging.WARNING", True),
    ],
)
def test_dotted_defaults(lint, stated, default, is_wrong):
    above = "import logging, torch as th\nfrom torch import bfloat16\nDTYPE = th.float32"
    found = lint(entry("object", f"Defaults to {stated}.", "object", default), above)
    assert [each.code for each in found] == ["wrong-documented-default"] * is_wrong


@pytest.mark.parametrize(
    ("lines", "documents"),
    [
        ("lr: float = 0.1  # The peak rate.", True),
        ("#: The peak rate.\nlr: float = 0.1", True),
        ("# The peak\n# rate. Defaults to 5.\nlr: float = 0.1", True),
        ("lr: float = field(  # The peak rate.  # noqa: E501\n    default=0.1,\n)", True),
        ("lr: float = 0.1  # type: ignore[assignment]", False),
        ("lr: float = 0.1  # type: the kind of rate", True),
        ("lr: float = 0.1  # mode: 0 = off", True),
        ("a: int = 1  # A long text that\n            # goes on.\nlr: float = 0.1", False),
        ("# old: list = field(\n#     default=(),\n# )\nlr: float = 0.1", False),
        ("# Optimizer settings\nlr: float = 0.1", False),
        ("lr: float = 0.1  # TODO: tune", False),
        ("# lr: float = 0.2\nlr: float = 0.1", False),
        ("##########\n# Optimizer\n##########\nlr: float = 0.1", False),
        ("# --- optimizer ---\nlr: float = 0.1", False),
        ("# The optimizer.\n\nlr: float = 0.1", False),
        ('lr: str = "# no comment"', False),
    ],
)
def test_a_comment_documents_a_field(lint, lines, documents):
    found = lint(f'steps: int = 1\n"""How long."""\n{lines}')
    assert [each.code for each in found] == ([] if documents else ["undocumented-field"])


def test_a_comment_does_not_make_a_class_count_as_documented(lint):
    assert lint("steps: int = 1  # How long.\nlr: float = 0.1") == []


LAYER = """
class Layer(object):
    \"""
    Args:
        width (int): How wide. Defaults to 8.
        mode (str): Defaults to "fast".
        heads (int): Defaults to 2.
        mask (list): What `forward` leaves out.
        depth (int): How deep.

    Attributes:
        weight (list): Registered by a base.

    Outputs:
        height (`int`):
            How high.
    \"""
    def __init__(self, width: int = 4, mode: str = "deprecated", heads=-1, bias: bool = True):
        self.heads = 2 if heads == -1 else heads
    def forward(self, x, mask=None): ...
"""


def test_constructors_are_checked_on_request(lint):
    assert lint("pass", LAYER) == []
    assert [each.message for each in lint("pass", LAYER, constructors=True)] == [
        "`Layer.width` is documented to default to `8`, but its default is `4`",
        "`Layer` documents `depth`, but has no such field",
        "`Layer.bias` is not documented",
    ]


def test_a_class_that_is_made_by_new_may_document_any_name(lint):
    factory = 'class Base:\n    kind: str\nclass QuantConfig(Base):\n    """Args:\n    bits (int): How many."""\n'
    assert lint("pass", factory + "    def __new__(cls, *args, **kwargs): ...") == []
    assert [each.code for each in lint("pass", factory)] == ["unknown-documented-field"]


@pytest.mark.parametrize(
    "entry",
    ["flags (`tuple[bool, ...], defaults to `(True,)`:", "flags (`bool`).", "low (`int`), flags (`bool`): Both."],
)
def test_an_entry_with_a_slip_still_describes_its_field(lint, entry):
    body = f'"""Args:\n    lr (float): Rate.\n    {entry}\n"""\nlr: float\nflags: bool\nsteps: int'
    assert [each.message for each in lint(body)] == ["`Train.steps` is not documented"]

import pytest
from reports import report
from schema.round_trips import holder, read, read_back

import setpoint

np = pytest.importorskip("numpy")
torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (torch.dtype, "bfloat16", torch.bfloat16),
        (torch.dtype, "torch.half", torch.float16),
        (list[torch.dtype], "[int8, bool]", [torch.int8, torch.bool]),
        (dict[torch.dtype, int], "{int8: 1}", {torch.int8: 1}),
        (torch.device, "cuda:1", torch.device("cuda", 1)),
        (np.dtype, "float16", np.dtype("float16")),
        (np.dtype[np.int8], "np.int8", np.dtype("int8")),
        (np.dtype, ">f4", np.dtype(">f4")),
        (np.dtype, "numpy.float16", np.float16),
        (np.typing.DTypeLike, "float16", np.dtype("float16")),
        (np.typing.DTypeLike, "numpy.float16", np.float16),
        (np.float32, "0.1", np.float32(0.1)),
        (np.integer, "1e3", np.int64(1000)),
        (np.bool_, "yes", np.True_),
    ],
)
def test_a_value_is_read_and_written(write, kind, text, value):
    for found in [read(kind, text), *read_back(kind, value)]:
        assert (found, type(found)) == (value, type(value))


def test_every_torch_dtype_reads_back(write):
    dtypes = [value for value in vars(torch).values() if isinstance(value, torch.dtype)]
    assert read_back(list[torch.dtype], dtypes) == [dtypes] * 3


@pytest.mark.parametrize(
    ("kind", "text", "remedy"),
    [
        (torch.dtype, "bf16", "did you mean `bfloat16`?"),
        (torch.dtype, "torch.flaot32", "did you mean `float32`?"),
        (torch.dtype, "load", "did you mean `float`?"),
        (torch.device, "gpu:1", "did you mean `cuda:1`?"),
        (torch.device, "0", "name its kind too, as in `cuda:0`"),
        (torch.device, "cuda:x", "write a name such as `cpu` or `cuda:0`"),
        (np.dtype, "fp16", "did you mean `float16`?"),
        (np.uint8, "256", "it is out of the range of `uint8`"),
        (np.float16, "1e9", "it is out of the range of `float16`"),
    ],
)
def test_a_near_miss_has_a_hint(kind, text, remedy):
    assert report(holder(kind), overrides=[f"x={text}"]).endswith(f"help: {remedy}")


def test_a_device_index_does_not_wrap_around():
    assert "expects a device" in report(holder(torch.device), overrides=["x=cuda:256"])


def test_numpy_scalars_are_written_as_plain_values():
    values = [np.float32(0.5), np.float64(2), np.int8(3), np.True_, np.str_("a")]
    assert setpoint.dump({"x": values}) == setpoint.dump({"x": [0.5, 2.0, 3, True, "a"]})


@pytest.mark.parametrize("kind", ["dtype", "DTypeLike"])
def test_jax(write, kind):
    jax = pytest.importorskip("jax", reason="optional: needs JAX")
    kind = jax.numpy.dtype if kind == "dtype" else jax.typing.DTypeLike
    assert read(kind, "bfloat16") == read(kind, "jnp.bfloat16") == jax.numpy.bfloat16
    assert all(found is jax.numpy.bfloat16 for found in read_back(kind, jax.numpy.bfloat16))

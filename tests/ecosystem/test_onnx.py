"""Compare minmax.onnx with ONNX's backend cases, its specification and onnxruntime."""

import importlib
import itertools
import os

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")

from onnx import helper  # noqa: E402
from onnx.backend.test.case import node as node_cases  # noqa: E402
from onnx.reference import ReferenceEvaluator  # noqa: E402

from minmax.onnx import OPS  # noqa: E402

OPERATOR_NAMES = [op.__name__ for op in OPS]
REDUCE_NAMES = [name for name in OPERATOR_NAMES if name.startswith("Reduce")]
WINDOW_NAMES = ["MaxPool", "AveragePool"]


def parametrize_schemas(names):
    schemas = [
        schema for schema in onnx.defs.get_all_schemas_with_history() if schema.name in names
    ]
    schemas.sort(key=lambda schema: (schema.name, schema.since_version))
    return pytest.mark.parametrize("schema", schemas, ids=lambda s: f"{s.name}-{s.since_version}")


parametrize_reduction_schema = parametrize_schemas([*REDUCE_NAMES, "ArgMin", "ArgMax"])


@np.errstate(divide="ignore")  # Some cases create infinities by dividing by zero.
def collect_backend_cases():
    """Importing a module registers its cases; `collect_testcases` would build every operator's."""
    for name in OPERATOR_NAMES:
        importlib.import_module(f"{node_cases.__name__}.{name.lower()}")
    return [
        case
        for case in node_cases._NodeTestCases
        if case.model.graph.node[0].op_type in OPERATOR_NAMES
    ]


BACKEND_CASES = collect_backend_cases()


def make_model_and_feeds(name, opset, x, axes=None, k=None, output_count=1, **attributes):
    """Build a one-node model. `axes` and `k` are attributes or inputs, as `opset` requires."""
    feeds = {"x": x}
    for key, value in {"axes": axes, "k": k}.items():
        if value is not None and key in onnx.defs.get_schema(name, opset).attributes:
            attributes[key] = value
        elif value is not None:
            feeds[key] = np.array(value, np.int64, ndmin=1)
    inputs = [
        helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(value.dtype), None)
        for key, value in feeds.items()
    ]
    output_names = ["y", "indices"][:output_count]
    node = helper.make_node(name, list(feeds), output_names, **attributes)
    outputs = [helper.make_empty_tensor_value_info(key) for key in output_names]
    graph = helper.make_graph([node], name, inputs, outputs)
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9
    ), feeds


def compute_outputs(model, feeds):
    evaluator = ReferenceEvaluator(model, new_ops=OPS)
    assert type(evaluator.rt_nodes_[0]) in OPS
    outputs = evaluator.run(None, feeds)
    assert all(isinstance(output, np.ndarray) for output in outputs)
    return outputs


def run_model(model, feeds):
    (result,) = compute_outputs(model, feeds)
    return result


def run_onnxruntime(model, feeds):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return session.run(None, feeds)


def run_reference(model, feeds):
    return ReferenceEvaluator(model).run(None, feeds)


def check_outputs(model, feeds, run_expected):
    expected_outputs = run_expected(model, feeds)
    for actual, expected in zip(compute_outputs(model, feeds), expected_outputs, strict=True):
        assert_close(actual, expected)


@pytest.fixture
def forbid_fallback(monkeypatch):
    monkeypatch.setattr("minmax.onnx.load_op", lambda *args: pytest.fail(f"fallback for {args}"))


def assert_close(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol=1e-6, atol=1e-6)


def generate_attributes(schema):
    """Yield every combination of the operator's attributes, both set and omitted."""
    choices = {
        "keepdims": [None, 0, 1],
        "select_last_index": [None, 1],
        "noop_with_empty_axes": [None, 1],
        "axis": [None, 1, -1],
    }
    choices = {key: values for key, values in choices.items() if key in schema.attributes}
    if schema.name in REDUCE_NAMES:
        choices["axes"] = [None, [1], [-1, 0]] + [[]] * ("axes" not in schema.attributes)
    for values in itertools.product(*choices.values()):
        yield {key: value for key, value in zip(choices, values, strict=True) if value is not None}


def get_input_dtypes(schema):
    names = (name[len("tensor(") : -1] for name in schema.type_constraints[0].allowed_type_strs)
    return [helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, n.upper())) for n in names]


def test_ops_each_operator_has_backend_cases():
    assert len(OPERATOR_NAMES) == 12
    assert {case.model.graph.node[0].op_type for case in BACKEND_CASES} == set(OPERATOR_NAMES)


@pytest.mark.parametrize("case", BACKEND_CASES, ids=lambda case: case.name)
def test_ops_backend_case_matches_expected_output(case):
    names = [value.name for value in case.model.graph.input]
    for inputs, expected_outputs in case.data_sets:
        outputs = compute_outputs(case.model, dict(zip(names, inputs, strict=True)))
        for actual, expected in zip(outputs, expected_outputs, strict=True):
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            np.testing.assert_allclose(actual, expected, rtol=case.rtol, atol=case.atol)


@parametrize_reduction_schema
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_ops_any_attributes_match_onnxruntime(schema, dtype):
    x = np.random.default_rng(0).integers(-4, 5, (3, 4, 19)).astype(dtype)
    for attributes in generate_attributes(schema):
        # onnxruntime starts at opset 7, where the first version of each operator still applies.
        model, feeds = make_model_and_feeds(
            schema.name, max(schema.since_version, 7), x, **attributes
        )
        check_outputs(model, feeds, run_onnxruntime)


@parametrize_reduction_schema
def test_ops_any_specified_dtype_match_reference(schema):
    values = np.random.default_rng(0).integers(0, 5, (3, 8))
    axis = {"axes": [1]} if schema.name in REDUCE_NAMES else {"axis": 1}
    for dtype in get_input_dtypes(schema):
        x = values.astype(dtype)
        model, feeds = make_model_and_feeds(
            schema.name, schema.since_version, x.astype(float), **axis
        )
        (expected,) = run_reference(model, feeds)
        actual = run_model(*make_model_and_feeds(schema.name, schema.since_version, x, **axis))
        assert_close(actual, expected.astype(dtype if schema.name in REDUCE_NAMES else np.int64))


@pytest.mark.parametrize("name", ["ReduceMin", "ReduceMax", "ReduceSum", "ReduceSumSquare"])
def test_reduce_empty_axis_returns_identity(name):
    for dtype in get_input_dtypes(onnx.defs.get_schema(name, 20)):
        if dtype.kind in "iu":
            dtype_min, dtype_max = np.iinfo(dtype).min, np.iinfo(dtype).max
        else:
            dtype_min, dtype_max = (False, True) if dtype.kind == "b" else (-np.inf, np.inf)
        identity = {"ReduceMin": dtype_max, "ReduceMax": dtype_min}.get(name, 0)
        actual = run_model(*make_model_and_feeds(name, 20, np.empty((2, 0), dtype), [1]))
        assert actual.dtype == dtype
        assert actual.tolist() == [[identity], [identity]]


@pytest.mark.parametrize("name", REDUCE_NAMES)
def test_reduce_scalar_input_returns_scalar(name):
    expected = np.array(9 if name == "ReduceSumSquare" else 3, np.float32)
    assert_close(run_model(*make_model_and_feeds(name, 18, np.array(3, np.float32))), expected)


def test_reduce_sum_square_int64_is_exact():
    value = 2**31 + 1
    assert (
        run_model(*make_model_and_feeds("ReduceSumSquare", 18, np.array([value], np.int64))).item()
        == value**2
    )


def test_reduce_sum_int32_overflow_raises():
    with pytest.raises(OverflowError):
        run_model(*make_model_and_feeds("ReduceSum", 13, np.full(2, 2**30, np.int32)))


@pytest.mark.parametrize("axes", [[2], [0, -2]])
def test_reduce_invalid_axes_raises(axes):
    with pytest.raises(ValueError):
        run_model(*make_model_and_feeds("ReduceMin", 18, np.ones((2, 3), np.float32), axes))


# Pooling and TopK


def make_tied_array(shape, dtype=np.float32):
    return np.random.default_rng(0).integers(0, 6, shape).astype(dtype)


def generate_pooling_attributes(schema, rng):
    """Return a random input shape, and attributes that need no fallback."""
    ndim = rng.integers(1, 4)
    sizes = rng.integers(1, 5, ndim)
    attributes = {"kernel_shape": sizes.tolist()}
    auto_pad = rng.choice(["NOTSET"] * 4 + ["VALID", "SAME_UPPER", "SAME_LOWER"])
    if auto_pad == "NOTSET":
        attributes["pads"] = rng.integers(0, np.tile(sizes, 2)).tolist()
        attributes["strides"] = rng.integers(1, 6, ndim).tolist()
        attributes["ceil_mode"] = int(rng.integers(2))
    else:
        attributes["auto_pad"] = str(auto_pad)
        attributes["strides"] = rng.integers(1, sizes + 1).tolist()
    attributes["count_include_pad"] = int(rng.integers(2))
    shape = (2, 3, *(sizes + rng.integers(0, 7, ndim)))
    return shape, {key: value for key, value in attributes.items() if key in schema.attributes}


@parametrize_schemas(WINDOW_NAMES)
@pytest.mark.usefixtures("forbid_fallback")
def test_pooling_random_attributes_match_onnxruntime(schema):
    opset = max(schema.since_version, 7)
    rng = np.random.default_rng(opset)
    for _ in range(40):
        shape, attributes = generate_pooling_attributes(schema, rng)
        output_count = rng.integers(len(schema.outputs)) + 1
        model, feeds = make_model_and_feeds(
            schema.name, opset, make_tied_array(shape), output_count=output_count, **attributes
        )
        check_outputs(model, feeds, run_onnxruntime)


@parametrize_schemas([*WINDOW_NAMES, "GlobalMaxPool", "GlobalAveragePool", "TopK"])
@pytest.mark.usefixtures("forbid_fallback")
def test_pooling_and_top_k_any_specified_dtype_match_reference(schema):
    attributes = {"k": 3, "output_count": 2} if schema.name == "TopK" else {}
    if schema.name in WINDOW_NAMES:
        attributes = {"kernel_shape": [2, 2], "strides": [2, 1], "pads": [1, 0, 0, 1]}
    if schema.name == "AveragePool" and "count_include_pad" in schema.attributes:
        attributes["count_include_pad"] = 1
    # ONNX's own AveragePool counts the padding before opset 7, contrary to the specification.
    reference_opset = max(schema.since_version, 7)
    x = make_tied_array((2, 3, 4, 8), float)
    expected_values, *expected_indices = run_reference(
        *make_model_and_feeds(schema.name, reference_opset, x, **attributes)
    )
    for dtype in get_input_dtypes(schema):
        values, *indices = compute_outputs(
            *make_model_and_feeds(schema.name, schema.since_version, x.astype(dtype), **attributes)
        )
        assert_close(values, expected_values.astype(dtype))
        np.testing.assert_equal(indices, expected_indices)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("k", [0, 1, 5])
@pytest.mark.usefixtures("forbid_fallback")
def test_top_k_tied_input_matches_onnxruntime(largest, axis, k):
    x = make_tied_array((5, 6, 37))
    model, feeds = make_model_and_feeds(
        "TopK", 11, x, k=k, output_count=2, axis=axis, largest=largest
    )
    check_outputs(model, feeds, run_onnxruntime)


@pytest.mark.parametrize(
    ("name", "opset", "attributes"),
    [
        ("MaxPool", 12, {"dilations": [2, 1]}),
        ("MaxPool", 12, {"strides": [2, 2], "storage_order": 1, "output_count": 2}),
        ("MaxPool", 12, {"strides": [2, 2], "pads": [2, 0, 0, 2]}),
        ("MaxPool", 12, {"strides": [4, 4], "auto_pad": "SAME_UPPER"}),
        ("AveragePool", 19, {"dilations": [1, 3]}),
        ("AveragePool", 11, {"pads": [0, 2, 0, 0], "count_include_pad": 1}),
    ],
)
def test_pooling_unsupported_attributes_match_reference(name, opset, attributes):
    x = make_tied_array((2, 3, 7, 8))
    model, feeds = make_model_and_feeds(name, opset, x, kernel_shape=[2, 2], **attributes)
    check_outputs(model, feeds, run_reference)


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("MaxPool", {"kernel_shape": [2, 2]}),
        ("AveragePool", {"kernel_shape": [2, 2]}),
        ("AveragePool", {"kernel_shape": [2, 2], "count_include_pad": 1}),
        ("GlobalMaxPool", {}),
        ("GlobalAveragePool", {}),
        ("TopK", {"k": 2, "output_count": 2}),
        ("TopK", {"k": 4, "output_count": 2, "largest": 0}),
    ],
)
def test_pooling_and_top_k_nan_input_match_reference(name, attributes):
    x = make_tied_array((1, 2, 4, 4))
    x[0, 1, 2, 1] = np.nan
    check_outputs(*make_model_and_feeds(name, 12, x, **attributes), run_reference)


@pytest.mark.parametrize(("dilation", "expected"), [(1, [3, 4, 4, 5]), (2, [4, 1, 5])])
def test_max_pool_linked_attribute_uses_function_argument(dilation, expected):
    function = onnx.parser.parse_function("""
        <domain: "local", opset_import: ["": 18]>
        pool <gap> (x) => (y) { y = MaxPool<kernel_shape=[2], dilations: ints = @gap>(x) }
    """)
    evaluator = ReferenceEvaluator(function, new_ops=OPS)
    feeds = {"x": np.array([[[3, 1, 4, 1, 5]]], np.float32)}
    (actual,) = evaluator.run(None, feeds, attributes={"gap": [dilation]})
    assert actual.tolist() == [[expected]]


@pytest.mark.parametrize(
    ("name", "attributes", "message"),
    [
        ("MaxPool", {"kernel_shape": [2]}, "kernel_shape"),
        ("AveragePool", {"kernel_shape": [2, 2], "strides": [0, 1]}, "strides"),
        ("TopK", {"k": 5, "output_count": 2}, "k=5"),
    ],
)
def test_pooling_and_top_k_invalid_attribute_raises(name, attributes, message):
    with pytest.raises(ValueError, match=message):
        compute_outputs(
            *make_model_and_feeds(name, 12, make_tied_array((1, 1, 4, 4)), **attributes)
        )

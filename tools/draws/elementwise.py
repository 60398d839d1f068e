"""Elementwise ops and reductions."""

import numpy as np

from draws.draw import DTYPES, Draw, Node, make_node_model, onnx_type, recipe


@recipe(
    "Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid "
    "HardSwish Identity LeakyRelu Log Mish Neg Not Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh "
    "Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu"
)
def unary(d: Draw) -> Node:
    reals = {name: d.maybe(d.real(0.1, 2)) for name in ("alpha", "beta", "gamma", "lambd", "bias")}
    return d.node(d.tensor(d.shape()), approximate=d.pick(None, "none", "tanh"), **reals)


@recipe("IsInf IsNaN")
def classify(d: Draw) -> Node:
    x = np.asarray(d.arrays.choice([np.inf, -np.inf, np.nan, 0, 1], d.shape()), d.dtype)
    return d.node(x, detect_negative=d.flag(), detect_positive=d.flag())


@recipe(
    "Add And BitwiseAnd BitwiseOr BitwiseXor Equal Greater GreaterOrEqual Less LessOrEqual Mul Or Sub Xor"
)
def binary(d: Draw) -> Node:
    shape = d.shape()
    return d.node(d.tensor(d.broadcastable(shape)), d.tensor(d.broadcastable(shape)))


@recipe("BitShift Div Mod PRelu")
def with_nonzero_operand(d: Draw) -> Node:
    shape = d.shape()
    operand = d.tensor(d.broadcastable(shape))
    operand[operand == 0] = 2
    fmod = int(d.dtype.startswith("float")) or d.flag()
    return d.node(d.tensor(shape, -20, 20), operand, fmod=fmod, direction=d.pick("LEFT", "RIGHT"))


@recipe("Pow")
def power(d: Draw) -> Node:
    shape = d.shape()
    exponent = d.tensor(d.broadcastable(shape), 0, 3, d.type_of(1) if d.opset >= 12 else d.dtype)
    return d.node(d.tensor(shape, 0, 4), exponent)


@recipe("Max Mean Min Sum")
def variadic(d: Draw) -> Node:
    shape = d.shape()
    others = [d.broadcastable(shape) if d.opset >= 8 else shape for _ in range(d.between(0, 3))]
    return d.node(*map(d.tensor, [shape, *others]))


@recipe("Where")
def where(d: Draw) -> Node:
    shape, dtype = d.shape(), d.type_of(1)
    return d.node(*(d.tensor(d.broadcastable(shape), dtype=each) for each in ("bool", dtype, dtype)))


@recipe("Clip")
def clip(d: Draw) -> Node:
    low, high = (d.maybe(d.tensor([]) if d.opset >= 11 else d.real(-2, 2)) for _ in range(2))
    x = d.tensor(d.shape())
    if d.opset < 11 and d.dtype == "float32" and x.size:
        # The default bounds are finite. From opset 11 on, the peers disagree about that.
        x.flat[0] = d.pick(np.inf, -np.inf)
    return d.node(x, min=low, max=high)


@recipe("Dropout")
def generate_dropout(d: Draw) -> Node:
    """Outside training. Before opset 12, ONNX Runtime does not fill the mask."""
    output_count = d.between(1, 2) if d.version >= 7 else 1
    node = d.node(d.tensor(d.shape()), outputs=output_count, ratio=d.maybe(d.real(0, 0.9)))
    equivalent = Node(make_node_model("Dropout", 13, node.inputs, output_count, {}), node.inputs)
    return Node(node.model, node.inputs, equivalent)


@recipe("Cast CastLike")
def cast(d: Draw) -> Node:
    to = d.pick(*DTYPES.values())
    x = d.tensor(d.shape(), 0 if to.startswith("uint") else -100, 100)
    return d.node(x, to=onnx_type(to), target_type=np.zeros(1, to))


@recipe(
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare"
)
def reduce(d: Draw) -> Node:
    if d.op == "ReduceLogSumExp":
        # How its steps round on integers is not specified.
        d.dtype = d.pick("float16", "float32", "float64")
    is_float = d.dtype.startswith("float")
    shape = d.shape(0, 4 if is_float else 2, empty=is_float and d.op != "ReduceMean")
    x = d.tensor(shape, 1 if d.op == "ReduceLogSum" else -2, 2)
    axes = d.maybe(d.axes(len(shape))) if shape else None
    return d.node(x, axes=axes, keepdims=d.maybe(d.flag()), noop_with_empty_axes=d.maybe(d.flag()))


@recipe("ArgMax ArgMin Hardmax LogSoftmax LpNormalization Softmax")
def along_axis(d: Draw) -> Node:
    shape = d.shape(1, empty=not d.op.startswith("Arg"))
    axis = d.axis(len(shape))
    return d.node(d.tensor(shape), axis=axis, keepdims=d.flag(), select_last_index=d.flag(), p=d.pick(1, 2))


@recipe("CumProd CumSum")
def cumulative(d: Draw) -> Node:
    shape = d.shape(1)
    return d.node(d.tensor(shape), axis=d.axis(len(shape)), exclusive=d.flag(), reverse=d.flag())


@recipe("TopK")
def top_k(d: Draw) -> Node:
    shape = d.shape(1, empty=False)
    axis = d.axis(len(shape))
    k = d.between(1, shape[axis])
    return d.node(d.tensor(shape), outputs=2, k=k, K=[k], axis=axis, largest=d.flag())

"""Ops that move, pick or make elements."""

import math

import numpy as np
from onnx import numpy_helper

from draws.draw import Draw, Node, make_node_model, onnx_type, recipe


@recipe("Flatten Shape Size")
def measure(d: Draw) -> Node:
    shape = d.shape(1)
    start, end = (d.maybe(d.between(-5, 5)) for _ in range(2))
    return d.node(d.tensor(shape), axis=d.pick(d.axis(len(shape)), len(shape)), start=start, end=end)


@recipe("Reshape")
def reshape(d: Draw) -> Node:
    shape = d.shape(1, empty=False)
    target = d.random.sample([*shape, 1], len(shape) + 1)
    target[d.axis(len(target))] = -1
    if target[0] == shape[0]:
        target[0] = 0
    return d.node(d.tensor(shape), shape=target)


@recipe("Squeeze Unsqueeze")
def unit_axes(d: Draw) -> Node:
    shape = d.shape(1)
    axes = d.axes(len(shape))
    units = {axis % len(shape) for axis in axes}
    if d.op == "Squeeze":
        return d.node(
            d.tensor([1 if axis in units else n for axis, n in enumerate(shape)]), axes=d.maybe(axes)
        )
    return d.node(d.tensor([n for axis, n in enumerate(shape) if axis not in units]), axes=axes)


@recipe("Transpose")
def transpose(d: Draw) -> Node:
    shape = d.shape(1, 5)
    return d.node(d.tensor(shape), perm=d.maybe(d.random.sample(range(len(shape)), len(shape))))


@recipe("Expand")
def expand(d: Draw) -> Node:
    shape = d.shape()
    return d.node(d.tensor(d.broadcastable(shape)), shape=np.array(d.broadcastable(shape), np.int64))


@recipe("Tile")
def tile(d: Draw) -> Node:
    shape = d.shape(1)
    repeats = d.ints(len(shape), 0, 3)
    if d.version < 6:
        # The first version repeats only one axis.
        repeats = with_length([1] * len(shape), d.axis(len(shape)), repeats[0])
    return d.node(d.tensor(shape), repeats=repeats)


def with_length(shape: list[int], axis: int, length: int) -> list[int]:
    changed = shape.copy()
    changed[axis] = length
    return changed


@recipe("Concat")
def concat(d: Draw) -> Node:
    shape = d.shape(1)
    axis = d.axis(len(shape))
    return d.node(*(d.tensor(with_length(shape, axis, n)) for n in d.ints(d.between(1, 4), 0, 3)), axis=axis)


@recipe("Split")
def split(d: Draw) -> Node:
    shape, count = d.shape(1), d.between(1, 3)
    axis, parts = d.axis(len(shape)), d.ints(count, 0, 3)
    if d.flag():
        return d.node(d.tensor(with_length(shape, axis, sum(parts))), outputs=count, axis=axis, split=parts)
    length = 3 * count - (d.flag() if d.opset >= 18 else 0)
    return d.node(d.tensor(with_length(shape, axis, length)), outputs=count, axis=axis, num_outputs=count)


@recipe("Slice")
def slice_(d: Draw) -> Node:
    shape = d.shape(1)
    axes = d.axes(len(shape))
    starts, ends = ([d.pick(*range(-6, 7), -(2**62), 2**62) for _ in axes] for _ in range(2))
    steps = d.maybe([d.pick(-3, -1, 1, 2) for _ in axes])
    return d.node(d.tensor(shape), starts=starts, ends=ends, axes=axes, steps=steps)


@recipe("Pad")
def pad(d: Draw) -> Node:
    mode = d.pick("constant", "edge", "reflect", "wrap" if d.opset >= 19 else "constant")
    shape = d.shape(1, empty=mode == "constant")
    axes = d.maybe(d.axes(len(shape))) if d.opset >= 18 else None
    lengths = [shape[axis] for axis in axes or range(len(shape))]
    pads = [d.between(0, n - 1 if mode == "reflect" else n) for n in lengths * 2]
    value = d.maybe(d.tensor([]))
    return d.node(d.tensor(shape), pads=pads, mode=mode, axes=axes, value=d.real(-2, 2), constant_value=value)


@recipe("CenterCropPad")
def center_crop_pad(d: Draw) -> Node:
    shape = d.shape(1, empty=False)
    axes = d.maybe(d.axes(len(shape)))
    return d.node(d.tensor(shape), shape=d.ints(len(axes or shape), 1, 7), axes=axes)


@recipe("DepthToSpace SpaceToDepth")
def blocks(d: Draw) -> Node:
    (n, c, h, w), size = d.shape(4), d.between(1, 3)
    shape = [n, c * size**2, h, w] if d.op == "DepthToSpace" else [n, c, h * size, w * size]
    return d.node(d.tensor(shape), blocksize=size, mode=d.pick("DCR", "CRD"))


@recipe("Trilu")
def trilu(d: Draw) -> Node:
    return d.node(d.tensor(d.shape(2)), k=d.maybe(d.between(-5, 5)), upper=d.flag())


@recipe("EyeLike")
def eye_like(d: Draw) -> Node:
    return d.node(d.tensor(d.shape(2, 2)), k=d.between(-3, 3), dtype=d.maybe(onnx_type(d.type_of(0))))


@recipe("ConstantOfShape")
def constant_of_shape(d: Draw) -> Node:
    value = numpy_helper.from_array(d.tensor([1], dtype=d.pick("float64", "int32", "bool")))
    return d.node(np.array(d.shape(), np.int64), value=d.maybe(value))


@recipe("Range")
def range_(d: Draw) -> Node:
    return d.node(
        d.tensor([], -9, 9), d.tensor([], -9, 9), np.array(d.tensor([], 1, 3) * d.pick(1, -1), d.dtype)
    )


@recipe("OneHot")
def one_hot(d: Draw) -> Node:
    shape, depth = d.shape(1, 3), d.between(1, 4)
    indices, axis = d.tensor(shape, -5, 5, "int64"), d.axis(len(shape) + 1)
    node = d.node(indices, np.array(depth), d.tensor([2], dtype=d.type_of(2)), axis=axis)
    if d.opset >= 11:
        return node
    # A negative index is out of range before opset 11, but the peers wrap it in every opset.
    inputs = node.inputs | {"x0": np.where(indices < 0, depth, indices)}
    return Node(
        node.model, node.inputs, Node(make_node_model("OneHot", 11, inputs, 1, {"axis": axis}), inputs)
    )


@recipe("Gather")
def gather(d: Draw) -> Node:
    shape = d.shape(1, empty=False)
    axis = d.axis(len(shape))
    indices = d.tensor(d.shape(0, 2), -shape[axis] if d.opset >= 11 else 0, shape[axis] - 1, d.type_of(1))
    return d.node(d.tensor(shape), indices, axis=axis)


def reduction(d: Draw) -> str:
    return d.random.choice(["none", "add", "mul", "max", "min"][: 5 if d.opset >= 18 else 3])


@recipe("GatherElements ScatterElements")
def by_elements(d: Draw) -> Node:
    shape = d.shape(1, 3, empty=False)
    axis, picked = d.axis(len(shape)), [d.between(1, n) for n in shape]
    # Without a reduction, the result of writing twice to one element is undefined.
    distinct = np.argsort(d.arrays.random(with_length(picked, axis, shape[axis])), axis)
    indices = np.take(distinct, range(picked[axis]), axis) - d.pick(0, shape[axis])
    updates = d.tensor(picked)
    return d.node(
        d.tensor(shape), indices.astype(d.type_of(1)), updates=updates, axis=axis, reduction=reduction(d)
    )


@recipe("GatherND")
def gather_nd(d: Draw) -> Node:
    shape = d.shape(1, empty=False)
    batch = d.between(0, len(shape) - 1) if d.opset >= 12 else 0
    outer = shape[:batch] + d.shape(0, 2, empty=False)
    indexed = shape[batch : d.between(batch + 1, len(shape))]
    indices = np.stack([d.tensor(outer, -n, n - 1, "int64") for n in indexed], -1)
    return d.node(d.tensor(shape), indices, batch_dims=batch)


@recipe("ScatterND")
def scatter_nd(d: Draw) -> Node:
    shape = d.shape(1, empty=False)
    depth = d.between(1, len(shape))
    places = d.arrays.permutation(math.prod(shape[:depth]))[: d.between(1, 4)]
    indices = np.stack(np.unravel_index(places, shape[:depth]), -1)
    return d.node(d.tensor(shape), indices, d.tensor([len(places), *shape[depth:]]), reduction=reduction(d))


@recipe("ReverseSequence")
def reverse_sequence(d: Draw) -> Node:
    shape, batch = d.shape(2, empty=False), d.flag()
    lengths = d.tensor([shape[batch]], 1, shape[1 - batch], "int64")
    return d.node(d.tensor(shape), lengths, batch_axis=batch, time_axis=1 - batch)


@recipe("TensorScatter")
def tensor_scatter(d: Draw) -> Node:
    shape, mode = d.shape(2, empty=False), d.pick("linear", "circular")
    axis = d.between(1, len(shape) - 1)
    steps = d.between(1, shape[axis])
    starts = d.tensor(shape[:1], 0, 12 if mode == "circular" else shape[axis] - steps, "int64")
    update = d.tensor(with_length(shape, axis, steps))
    return d.node(
        d.tensor(shape), update, write_indices=d.maybe(starts), mode=mode, axis=d.spelling(axis, len(shape))
    )

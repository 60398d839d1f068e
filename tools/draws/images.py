"""Sliding windows, and reading between pixels."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from draws.draw import Draw, Node, recipe


@dataclass(frozen=True)
class Window:
    kernel: list[int]
    image: list[int]
    output: list[int]
    attributes: dict[str, Any]


def window(d: Draw, rank: int) -> Window:
    kernel, strides = d.ints(rank, 1, 3), d.ints(rank, 1, 3)
    dilations = d.ints(rank, 1, 2 if "dilations" in d.schema.attributes else 1)
    pads = [d.between(0, size - 1) for size in kernel * 2]
    spare = d.ints(rank, 0, 5)
    image = [(k - 1) * gap + 1 + extra for k, gap, extra in zip(kernel, dilations, spare, strict=True)]
    output = [(spare[axis] + pads[axis] + pads[rank + axis]) // strides[axis] + 1 for axis in range(rank)]
    attributes: dict[str, Any] = {
        "kernel_shape": kernel,
        "strides": strides,
        "dilations": dilations,
        "pads": pads,
    }
    if "auto_pad" in d.schema.attributes and d.between(0, 3) == 0:
        # If a stride exceeds its window, the automatic pads are negative, and the peers disagree.
        attributes |= {
            "strides": list(map(min, strides, kernel, strict=True)),
            "auto_pad": d.pick("VALID", "SAME_UPPER", "SAME_LOWER"),
        }
        del attributes["pads"]
        if d.op.endswith("Pool"):
            # ONNX Runtime ignores a pooling's dilations when it computes automatic pads.
            del attributes["dilations"]
    return Window(kernel, image, output, attributes)


@recipe("Conv ConvTranspose")
def convolution(d: Draw) -> Node:
    w, (batch, groups, channels, filters) = window(d, d.between(1, 3)), d.ints(4, 1, 3)
    weights = [groups * filters, channels] if d.op == "Conv" else [groups * channels, filters]
    extra = [d.between(0, stride - 1) for stride in w.attributes["strides"]]
    return d.node(
        d.tensor([batch, groups * channels, *w.image], -1, 1),
        d.tensor([*weights, *w.kernel], -1, 1),
        B=d.maybe(d.tensor([groups * filters])),
        group=groups,
        output_padding=extra if "pads" in w.attributes else None,
        **w.attributes,
    )


@recipe("DeformConv")
def deform_conv(d: Draw) -> Node:
    w, (batch, groups, offset_groups, filters) = window(d, 2), d.ints(4, 1, 2)
    reads = offset_groups * math.prod(w.kernel)
    return d.node(
        d.tensor([batch, groups * offset_groups, *w.image], -1, 1),
        d.tensor([groups * filters, offset_groups, *w.kernel], -1, 1),
        d.tensor([batch, 2 * reads, *w.output]),
        B=d.maybe(d.tensor([groups * filters])),
        mask=d.maybe(d.tensor([batch, reads, *w.output], 0, 1)),
        group=groups,
        offset_group=offset_groups,
        **w.attributes,
    )


@recipe("AveragePool GlobalAveragePool GlobalLpPool GlobalMaxPool LpPool MaxPool")
def pooling(d: Draw) -> Node:
    w = window(d, d.between(1, 3))
    ceil_mode = d.flag() if "pads" in w.attributes else 0
    image = list(w.image)
    if "pads" in w.attributes and not d.op.startswith("Global") and d.between(0, 3) == 0:
        # A window that exceeds the padded input by one stride gives an empty output. If it exceeds it by
        # less, ONNX Runtime truncates the negative quotient that the specification rounds down.
        axis, attributes = d.random.randrange(len(image)), w.attributes
        attributes["pads"] = [0] * len(attributes["pads"])
        attributes["kernel_shape"][axis] += 4
        extent = (attributes["kernel_shape"][axis] - 1) * attributes["dilations"][axis] + 1
        image[axis] = extent - attributes["strides"][axis]
    return d.node(
        d.tensor([*d.ints(2, 1, 3), *image]),
        outputs=d.between(1, len(d.schema.outputs)),
        ceil_mode=ceil_mode,
        count_include_pad=d.flag(),
        storage_order=d.flag(),
        p=d.between(1, 3),
        **w.attributes,
    )


@recipe("MaxUnpool")
def max_unpool(d: Draw) -> Node:
    w, planes = window(d, d.between(1, 3)), d.ints(2, 1, 3)
    shape = [*planes, *w.output]
    spread = [
        (n - 1) * step + k for n, step, k in zip(w.output, w.attributes["strides"], w.kernel, strict=True)
    ]
    # A pooling ignores the elements after its last window, so its input may have been larger.
    output_shape = d.maybe(planes + [size + d.between(0, 2) for size in spread])
    indices = d.tensor(shape, 0, math.prod(output_shape or planes + spread) - 1, "int64")
    return d.node(d.tensor(shape), indices, output_shape=output_shape, **w.attributes | {"pads": None})


@recipe("Col2Im")
def col2im(d: Draw) -> Node:
    w, (batch, channels) = window(d, d.between(2, 3)), d.ints(2, 1, 2)
    d.dtype = d.pick("float32", "float64", "int32")
    columns = d.tensor([batch, channels * math.prod(w.kernel), math.prod(w.output)])
    node = d.node(columns, image_shape=w.image, block_shape=w.kernel, **w.attributes)
    # With three spatial axes, ONNX Runtime gives wrong results.
    return replace(node, skips_runtime=len(w.image) == 3)


def growth(d: Draw) -> float:
    """Not near 1, as ONNX Runtime copies a tensor that keeps its shape, and seldom with ties."""
    return d.pick(2.0, d.random.uniform(1.5, 3))


@recipe("Upsample")
def upsample(d: Draw) -> Node:
    mode = d.pick("nearest", "linear") if d.dtype.startswith("float") else "nearest"
    scales = [1.0, 1.0, d.pick(1.0, growth(d)), growth(d)]
    return d.node(d.tensor(d.shape(4, empty=False)), scales=scales, mode=mode)


@recipe("Resize")
def resize(d: Draw) -> Node:
    x = d.tensor([*d.ints(2, 1, 2), *d.ints(2, 4, 9)])
    mode = d.pick("nearest", "linear", "cubic" if d.opset >= 11 else "linear")
    mode = mode if d.dtype.startswith("float") else "nearest"
    scales = [growth(d) ** d.pick(1, -1) for _ in range(2)]
    if d.opset < 11:
        return d.node(x, scales=[1.0, 1.0, *scales], mode=mode)
    coordinates = d.pick(
        "half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners", "tf_crop_and_resize"
    )
    coordinates = "half_pixel_symmetric" if d.opset >= 19 and d.flag() else coordinates
    axes = d.maybe(d.pick([2, 3], [3, 2])) if d.opset >= 18 else None
    kept = [] if axes else list(x.shape[:2])
    unused = np.zeros(0, np.float32) if d.opset < 13 else None
    if d.flag():
        # ONNX Runtime does not crop an axis that keeps its length.
        target: dict[str, Any] = {
            "sizes": kept + [d.pick(2, 3, 10, 12, 15) for _ in range(2)],
            "scales": unused,
        }
    else:
        target = {"scales": [1.0] * len(kept) + scales}
    roi = [
        *(0.0 for _ in kept),
        d.real(-0.3, 0.4),
        d.real(0, 0.4),
        *(1.0 for _ in kept),
        d.real(0.6, 1.3),
        0.9,
    ]
    return d.node(
        x,
        roi=roi if coordinates == "tf_crop_and_resize" else unused,
        mode=mode,
        axes=axes,
        coordinate_transformation_mode=coordinates,
        nearest_mode=d.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        cubic_coeff_a=d.maybe(-0.5),
        antialias=d.flag() if mode != "nearest" else 0,
        exclude_outside=d.flag() if mode == "cubic" else 0,
        extrapolation_value=1.0,
        keep_aspect_ratio_policy=d.pick("stretch", "not_larger", "not_smaller")
        if axes and "sizes" in target
        else None,
        **target,
    )


@recipe("GridSample")
def grid_sample(d: Draw) -> Node:
    rank, (batch, channels) = d.between(1, 3) if d.opset >= 20 else 2, d.ints(2, 1, 2)
    d.dtype = d.pick("float32", "float64")
    mode, padding = d.pick("nearest", "linear", "cubic"), d.pick("zeros", "border", "reflection")
    # Outside the image, the reference evaluator moves a cubic's centre to the border, unlike PyTorch and
    # ONNX Runtime. The latter has cubic interpolation only for two axes.
    limit = 1 if (mode, padding) == ("cubic", "border") and rank != 2 else 3
    return d.node(
        d.tensor([batch, channels, *d.ints(rank, 2, 5)]),
        d.tensor([batch, *d.ints(rank, 1, 3), rank], -limit, limit),
        mode=mode if d.opset >= 20 or mode == "nearest" else f"bi{mode}",
        padding_mode=padding,
        align_corners=d.flag(),
    )


@recipe("AffineGrid")
def affine_grid(d: Draw) -> Node:
    rank, batch = d.between(2, 3), d.between(1, 3)
    return d.node(
        d.tensor([batch, rank, rank + 1]), size=[batch, *d.ints(rank + 1, 2, 5)], align_corners=d.flag()
    )


@recipe("MaxRoiPool RoiAlign")
def regions(d: Draw) -> Node:
    x, count = d.tensor([2, d.between(1, 3), *d.ints(2, 1, 8)]), d.between(1, 4)
    corners = d.tensor([count, 2], -2, 6)
    boxes = np.hstack([corners, corners + d.tensor([count, 2], 0, 8)])
    images, (height, width) = d.tensor([count], 0, 1, "int64"), d.ints(2, 1, 3)
    return d.node(
        x,
        boxes if d.op == "RoiAlign" else np.hstack([images[:, None].astype(d.dtype), boxes]),
        batch_indices=images,
        pooled_shape=[height, width],
        output_height=height,
        output_width=width,
        spatial_scale=d.maybe(d.real(0.3, 1.5)),
        sampling_ratio=d.between(0, 3),
        mode=d.pick("avg", "max"),
        coordinate_transformation_mode=d.pick("half_pixel", "output_half_pixel"),
    )

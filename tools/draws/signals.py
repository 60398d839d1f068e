"""Fourier transforms, and what goes with them."""

from dataclasses import replace

from draws.draw import Draw, Node, onnx_type, recipe


@recipe("DFT")
def dft(d: Draw) -> Node:
    shape, inverse, one_sided = d.ints(d.between(2, 3), 2, 13), d.flag(), d.flag()
    parts = 1 + inverse if one_sided else d.between(1, 2)
    axis = d.spelling(d.between(0, len(shape) - 1), len(shape) + 1)
    x, length = d.tensor([*shape, parts], -1, 1), d.maybe(d.between(2, 20))
    node = d.node(x, dft_length=length, axis=d.maybe(axis), inverse=inverse, onesided=one_sided)
    # ONNX Runtime does not zero-pad a one-sided spectrum that is too short for `dft_length`.
    return replace(node, skips_runtime=bool(inverse and one_sided and length))


@recipe("STFT")
def stft(d: Draw) -> Node:
    length, one_sided = d.between(2, 12), d.flag()
    window = d.maybe(d.tensor([length], 0, 1))
    return d.node(
        d.tensor([d.between(1, 3), length + d.between(0, 20), 1], -1, 1),
        frame_step=d.between(1, 7),
        window=window,
        frame_length=length if window is None else d.maybe(length),
        onesided=one_sided,
    )


@recipe("BlackmanWindow HammingWindow HannWindow")
def window(d: Draw) -> Node:
    dtype = onnx_type(d.pick("float32", "float64"))
    return d.node(d.tensor([], 2, 30), periodic=d.flag(), output_datatype=d.maybe(dtype))


@recipe("MelWeightMatrix")
def mel_weight_matrix(d: Draw) -> Node:
    rate = d.pick(8000, 16000, 44100)
    return d.node(
        num_mel_bins=d.between(1, 20),
        dft_length=d.between(8, 200),
        sample_rate=rate,
        lower_edge_hertz=d.real(0, 300),
        upper_edge_hertz=d.real(1000, rate / 2),
    )

"""Ops that run a subgraph."""

import numpy as np
import onnx

from draws.draw import Draw, Node, recipe


@recipe("Loop")
def generate_loop(d: Draw) -> Node:
    """Often runs zero iterations. The shape of the scan output `head` is known only from its declaration."""
    rows, columns = d.ints(2, 1, 3)
    condition = ", ".join(["1"] + ["0"] * (rows - 1))
    matrix = f"float[{rows},{columns}]"
    body = onnx.parser.parse_graph(f"""
        step (int64 i, bool go, {matrix} v)
            => (bool go_on, {matrix} next, {matrix} all, float[1,{columns}] head) {{
          go_on = Identity (go)
          next = Add (v, v)
          all = Neg (v)
          condition = Constant <value = bool[{rows}] {{{condition}}}> ()
          head = Compress <axis = 0> (v, condition)
        }}""")
    # Compress needs opset 9.
    d.opset = d.version = max(d.opset, 9)
    trip_count, is_started = np.array(d.pick(0, 0, 1, 3), np.int64), d.pick(None, np.array(bool(d.flag())))
    return d.node(trip_count, is_started, d.tensor([rows, columns], dtype="float32"), outputs=3, body=body)

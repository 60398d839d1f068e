"""Measures how fast oneDNN's MatMul alone runs, through its C interface."""

import ctypes
import os
from ctypes import byref, c_int, c_int64, c_void_p
from pathlib import Path

import numpy as np

from harness import best_of

# From dnnl_types.h.
CPU, IN_ORDER, FLOAT, ANY_FORMAT, ROW_MAJOR, FORMAT_OF_ARGUMENT = 1, 1, 3, 1, 3, 255
SOURCE, DESTINATION, WEIGHTS = 1, 17, 33

# Rows, depth and columns. The weights are packed, and everything stays in cache.
SHAPES = [(128, 256, 256), (192, 384, 384), (512, 512, 512)]


class Argument(ctypes.Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


class OneDnn:
    def __init__(self, library: Path) -> None:
        # Otherwise it would call PyTorch's OpenMP, whose threads the next line does not limit.
        self.library = ctypes.CDLL(str(library), mode=os.RTLD_DEEPBIND)
        self.library.omp_set_num_threads(1)
        self.library.dnnl_primitive_desc_query_md.restype = c_void_p
        self.engine = self.make("engine_create", CPU, c_int64(0))
        self.stream = self.make("stream_create", self.engine, IN_ORDER)

    def call(self, function: str, *arguments: object) -> None:
        if status := self.library[f"dnnl_{function}"](*arguments):
            raise RuntimeError(f"dnnl_{function} failed with status {status}")

    def make(self, function: str, *arguments: object) -> c_void_p:
        made = c_void_p()
        self.call(function, byref(made), *arguments)
        return made

    def matrix(self, rows: int, columns: int, layout: int) -> c_void_p:
        return self.make("memory_desc_create_with_tag", 2, (c_int64 * 12)(rows, columns), FLOAT, layout)

    def flops_each_second(self, rows: int, depth: int, columns: int) -> float:
        factors = self.matrix(rows, depth, ROW_MAJOR), self.matrix(depth, columns, ANY_FORMAT)
        result = self.matrix(rows, columns, ROW_MAJOR)
        description = self.make("matmul_primitive_desc_create", self.engine, *factors, None, result, None)
        primitive = self.make("primitive_create", description)
        roles = SOURCE, WEIGHTS, DESTINATION
        arguments = (Argument * len(roles))()
        buffers = []
        for index, role in enumerate(roles):
            layout = c_void_p(
                self.library.dnnl_primitive_desc_query_md(description, FORMAT_OF_ARGUMENT, role)
            )
            buffers.append(np.ones(self.library.dnnl_memory_desc_get_size(layout) // 4 + 16, np.float32))
            address = buffers[-1].ctypes.data
            aligned = c_void_p(address + -address % 64)
            arguments[index] = Argument(role, self.make("memory_create", layout, self.engine, aligned))
        seconds = best_of(
            lambda: self.call("primitive_execute", primitive, self.stream, len(roles), arguments)
        )
        return 2 * rows * depth * columns / seconds

    def matmul_limit(self) -> float:
        """The most floating-point operations a second, on one thread."""
        return max(self.flops_each_second(*shape) for shape in SHAPES)

"""Put onnxscript's optimizer under test: --engine 'exec:python onnxscript_optimizer.py {input} {output}'."""

import sys

import onnx
import onnxscript.optimizer

source, result = sys.argv[1:]
onnx.save(onnxscript.optimizer.optimize(onnx.load(source)), result)

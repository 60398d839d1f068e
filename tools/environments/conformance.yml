# Generates ONNX's backend tests for `./dev conformance`, with the packages of conformance.in.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip=26.2

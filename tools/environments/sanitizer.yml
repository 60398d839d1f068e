# Clang for `./dev sanitize`, and its OpenMP runtime, which reports barriers to TSan.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-23=23.1
  - compiler-rt=23.1
  - llvm-openmp=23.1

# The compiler and the libraries. `./dev` creates this environment in .cache/env.
# CMake downloads ONNX and ONNX Runtime, which are older on conda-forge: see cmake/pip-packages.cmake.
name: graphspec
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build and test tools.
  - gxx_linux-64=16
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - lld=22.1
  - python=3.14
  - pip=26.2
  - catch2=3.16
  - taplo=0.10

  # Only for its headers, which ONNX Runtime's wheel lacks. The C API is versioned, so older headers are valid.
  - onnxruntime-cpp=1.24.2=*cpu*

  # Libraries. `./dev install` installs every package below this line beside the program.
  - libprotobuf=7.35
  - tomlplusplus=3.3
  - fmt=12.2
  - inja=3.5
  - cli11=2.7
  - nlohmann_json=3.12
  - onednn=3.13=omp*
  - libhwy=1.4
  - mimalloc=3.4
  - benchmark=1.9
  - pugixml=1.15
  - re2=2025.11

  # Loaded on demand.
  - mpich=5.0
  - graphviz=14.1
  - libjpeg-turbo=3.2
  - libpng=1.6
  - libtiff=4.7
  - libwebp-base=1.6
  - openjpeg=2.5

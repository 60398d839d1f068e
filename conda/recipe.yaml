# rattler-build build --recipe conda --output-dir CHANNEL
context:
  version: 0.1.0

package:
  name: graphspec
  version: ${{ version }}

source:
  path: ..

build:
  number: 0
  dynamic_linking:
    # ONNX Runtime's library stays as its makers built it.
    binary_relocation: [bin/*]
  script:
    # CMake downloads ONNX and ONNX Runtime with pip, which rattler-build configures to stay offline.
    - unset PIP_NO_INDEX PIP_NO_BUILD_ISOLATION PIP_NO_DEPENDENCIES
    - >-
      cmake -S . -B build -G Ninja $CMAKE_ARGS -DBUILD_TESTING=OFF -DCMAKE_UNITY_BUILD=ON
      -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG"
    - cmake --build build -j "$CPU_COUNT"
    - cmake --install build

requirements:
  build:
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake >=4.4
    - ninja
    - python
    - pip
  # As in environment.yml, which `./dev package` checks.
  host:
    - libprotobuf 7.35.*
    - tomlplusplus 3.3.*
    - fmt 12.2.*
    - inja 3.5.*
    - cli11 2.7.*
    - nlohmann_json 3.12.*
    - onednn 3.13.* omp*
    - libhwy 1.4.*
    - mimalloc 3.4.*
    - benchmark 1.9.*
    - pugixml 1.15.*
    - re2 2025.11.*
    - onnxruntime-cpp 1.24.2.* *cpu*
    - mpich 5.0.*
    - graphviz 14.1.*
    - libjpeg-turbo 3.2.*
    - libpng 1.6.*
    - libtiff 4.7.*
    - libwebp-base 1.6.*
    - openjpeg 2.5.*
  # The others add themselves. Programs that link graphspec need the headers.
  run:
    - ${{ pin_compatible("benchmark", upper_bound="x.x") }}
    - cli11
    - inja
    - nlohmann_json
    - tomlplusplus
  # The build uses only its headers. The package contains the library of a newer release.
  ignore_run_exports:
    from_package: [onnxruntime-cpp]

tests:
  - script:
      - test "$(graphspec --version)" = "graphspec ${{ version }}"
      - graphspec test specs/inplace
    files:
      source: [specs/inplace/, golden/inplace/]
  - package_contents:
      files:
        - include/graphspec/engine/session/session.hpp
        - lib/cmake/graphspec/graphspec-config.cmake
        - share/bash-completion/completions/graphspec
        - share/graphspec/schema.json

about:
  summary: Verify an ML graph compiler from declarative TOML specs

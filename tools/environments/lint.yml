# The linters of `./dev lint`, with the packages of lint.in. clang-tidy reads the headers of clang-22.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22.1
  - clang-tools=22.1
  - shellcheck=0.11
  - python=3.14
  - pip=26.2

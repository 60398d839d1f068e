# Builds and checks the package in `./dev package`, with the packages of package.in.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build=0.63
  - actionlint=1.7
  - fish=4.6
  - zsh=5.9
  - python=3.14
  - pip=26.2

# PyTorch and the peers for `./dev models` and `./dev bench`, which models.in lists.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip=26.2

# Drives Chromium in `./dev browser`, with the packages of browser.in.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip=26.2

# conda supplies Python and make. The libraries are those of pyproject.toml, at the versions in
# constraints.txt, because conda-forge's TensorFlow is too old.
name: mcnnrf
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - make
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .

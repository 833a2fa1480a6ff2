# micromamba create -f environment.yml && micromamba activate heatbvm && jupyter-book build .
name: heatbvm
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11,<3.14
  - pip
  # The same pinned versions as `make book` installs, and so the same numbers.
  - pip:
      - --constraint constraints.txt
      - --editable .[book]

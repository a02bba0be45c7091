# From the checkout: conda env create -f environment.yml && conda activate mcp-course && mcp-course lab
name: mcp-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]

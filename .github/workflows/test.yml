name: Test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  lessons:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-latest, python: "3.11"}
          - {os: macos-latest, python: "3.13"}
          - {os: windows-latest, python: "3.12"}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # some tests let earlier releases make a workspace
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Once a week, drop the pins and take the newest dependencies
        if: github.event_name == 'schedule'
        run: python -c "open('constraints.txt', 'w').close()"
      # Windows has no make, so these are the commands behind `make test` and `make test-install`.
      - run: python scripts/bootstrap.py --extra dev pytest -n 2
      - run: python scripts/bootstrap.py --extra dev pytest -n 2 -m notebooks tests/notebooks
      - run: python scripts/bootstrap.py --extra dev pytest -m install tests/install

  everything-else:
    runs-on: ubuntu-latest  # it comes with Chromium
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: "22"
      - name: Once a week, drop the pins and take the newest dependencies
        if: github.event_name == 'schedule'
        run: truncate --size 0 constraints.txt
      - run: sudo apt-get update && sudo apt-get install --yes nginx-light
      - run: make --keep-going lint test-upgrade test-browser test-interop test-hosts test-frameworks test-classroom

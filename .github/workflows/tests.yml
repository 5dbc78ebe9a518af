# The README's test command, on each system that memseal is written for.
name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # On Windows the README says `py`, which would choose the machine's newest Python over this one.
      - run: python scripts/run.py test
        env:
          TEST_CREDENTIAL_MANAGER: "1" # the machine is thrown away

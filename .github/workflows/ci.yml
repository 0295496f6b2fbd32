name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow the network namespace that other people's programs run in
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  windows:
    runs-on: windows-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: "3.11"
      - name: Run the tests that .ci/run runs under Wine
        run: uv run --extra test pytest -n 0 -m windows tests/windows
        env:
          # The tests' own folders are on C:, and this is on D:.
          BAKEOFF_TEST_OTHER_DRIVE: ${{ runner.temp }}

  macos:
    runs-on: macos-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: "3.11"
      - name: Run the tests that need no sandbox and no other program
        run: |
          uv run --extra test pytest $FOLDERS
          uv run --extra test pytest $FOLDERS -m slow
        env:
          FOLDERS: tests/commands tests/reports tests/runs tests/suites tests/verdicts tests/windows

name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: bash .ci/run
      - run: .venv/bin/python -m pytest -m slow tests/e2e/test_powershell_installer.py
  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - if: runner.os == 'macOS'
        run: brew install tmux
      - run: python -m pip install --editable ".[dev]"
      - name: Build what the end-to-end tests install
        run: python -m pip wheel --wheel-dir build/wheels . hatchling editables pip
      # tests/e2e/test_native_tray.py starts the real tray.
      - run: python -m pytest --screenshots=screenshots
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: screenshots-${{ matrix.os }}
          path: screenshots
  installers:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-latest, macos-15, macos-26]
        # The runners have pipx, with which a Mac gets a framework build of Python.
        tool: [pipx, uv]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      INSTALLER: ${{ matrix.os == 'windows-latest' && 'powershell -ExecutionPolicy Bypass -File installers/install.ps1' || 'sh installers/install.sh' }}
      PIPX_BIN_DIR: ${{ github.workspace }}/build/bin
      UV_TOOL_BIN_DIR: ${{ github.workspace }}/build/bin
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - if: matrix.tool == 'uv'
        run: python -m pip install uv
      - name: Run the README's command
        run: python scripts/run.py --version
      - name: Install
        run: |
          mkdir -p ~/.claude
          $INSTALLER --yes --statusline
          python .github/check_doctor.py "$UV_TOOL_BIN_DIR/warmtray"
      - name: Upgrade, with the tray running
        run: |
          $INSTALLER --yes
          python .github/check_doctor.py "$UV_TOOL_BIN_DIR/warmtray"
      - name: Uninstall
        run: |
          $INSTALLER --uninstall --purge --yes
          test ! -e "$UV_TOOL_BIN_DIR/warmtray"
          test ! -e ~/.claude/settings.json

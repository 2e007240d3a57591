#!/bin/sh
# Runs pytest, with this script's arguments, on Windows Python under Wine. The real tray is among the tests.
# Needs wine, xvfb, micromamba, and the .venv that scripts/test.sh makes. Screenshots go to build/wine/screenshots.
set -eu
cd "$(dirname "$0")/.."

# conda-forge has no Python 3.15 for Windows yet. Once it has, change this line.
version=3.14

venv=$PWD/.venv
work=$PWD/build/wine
python=$work/python-$version
[ -d "$python" ] || micromamba create --yes --quiet --prefix "$python" --platform win-64 --channel conda-forge python=$version
# Wine 8 crashes when Python asks WMI for the platform, or calls CopyFile2. Python can do without both.
rm -f "$python/DLLs/_wmi.pyd"
echo 'import _winapi; del _winapi.CopyFile2' >"$python/Lib/site-packages/sitecustomize.py"

rm -rf "$work/source" "$work/wheels"
mkdir -p "$work/source" "$work/home"
git ls-files -z --cached --others --exclude-standard | tar --create --null --ignore-failed-read --files-from=- |
    tar --extract --directory="$work/source"
cd "$work/source"

packages='pip pytest pytest-timeout hypothesis'
if [ $version = 3.14 ]; then
    # It lacks lazy imports, so the copy makes every import at once, those of Linux's libraries too.
    find tray_app -name '*.py' -exec sed -i -e 's/^lazy //' -e 's/sys\.set_lazy_imports.*/pass/' {} +
    sed -i '/^requires-python/d' pyproject.toml
    packages="$packages jeepney python-xlib"
    set -- --ignore=tests/host/test_lazy_imports.py --deselect=tests/hook/test_hook.py::test_the_usual_prompt_loads "$@"
fi
"$venv/bin/python" -m pip wheel --quiet --no-deps --wheel-dir "$work/wheels" .
# shellcheck disable=SC2086
"$venv/bin/uv" pip install --quiet --python "$venv/bin/python" --target "$python/Lib/site-packages" --python-platform windows \
    --python-version $version --requirements pyproject.toml $packages

echo 'pcm.!default null' >"$work/home/.asoundrc"  # a sound card that plays nothing
# Without mountmgr.sys, which Python asks at each look at a file, commands start twice as fast.
# Without the debugger, a crash ends the run and does not hang it.
left_out=mscoree,mshtml,mountmgr.sys,winedbg.exe
# shellcheck disable=SC2016
env -i PATH=/usr/bin:/bin LANG=C.UTF-8 HOME="$work/home" WINEDEBUG=-all WINEDLLOVERRIDES=$left_out= \
    WINEPATH="Z:$python;Z:$python/Library/bin" PYTHON="$python/python.exe" WHEELS="$work/wheels" \
    xvfb-run --auto-servernum --server-args='-screen 0 1000x680x24' bash -o pipefail -c '
        trap "wineserver -k" EXIT
        wine winecfg -v win10 >/dev/null 2>&1
        # A virtual desktop has a taskbar, and so a notification area.
        wine reg add "HKCU\Software\Wine\Explorer" /v Desktop /d shell /f >/dev/null
        wine reg add "HKCU\Software\Wine\Explorer\Desktops" /v shell /d 1000x680 /f >/dev/null
        wineserver -k; wineserver -w
        # Windows pip makes the .exe launchers. Python under Wine needs pipes for its standard streams.
        echo | wine "$PYTHON" -m pip install --quiet --no-warn-script-location --no-index --no-deps --force-reinstall "$WHEELS"/*.whl 2>&1 | cat
        # Wine starts its desktop for the first program that asks, and the desktop holds on to the pipes of that one.
        start="import ctypes, pytest, sys; ctypes.windll.user32.GetDesktopWindow(); sys.exit(pytest.main())"
        echo | wine "$PYTHON" -c "$start" --screenshots=../screenshots "$@" 2>&1 | cat
    ' bash "$@"

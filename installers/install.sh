#!/bin/sh
# Installs warmtray in an environment of its own, then runs `warmtray install` with this script's arguments.
#   install.sh [--yes] [--no-autostart] [--statusline] [--hold]
#   install.sh --uninstall [--yes] [--purge]
# WARMTRAY_SOURCE names a wheel, a folder or a git+ URL to install; the default is this checkout.
set -eu

source=${WARMTRAY_SOURCE:-$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)}
venv=${XDG_DATA_HOME:-$HOME/.local/share}/warmtray
link=$HOME/.local/bin/warmtray

has() { command -v "$1" >/dev/null 2>&1; }
fail() { echo "$1" >&2; exit 1; }
program_runs() { "$bin/warmtray" --help >/dev/null 2>&1; }

uninstall=
for argument; do
    shift
    case $argument in
        --uninstall) uninstall=yes ;;
        -h | --help) sed -n '2,5s/^# //p' "$0"; exit ;;
        *) set -- "$@" "$argument" ;;
    esac
done

if [ -x "$venv/bin/warmtray" ]; then tool=venv; bin=$venv/bin
elif has uv; then tool=uv; bin=$(uv tool dir --bin)
elif has pipx; then tool=pipx; bin=$(pipx environment --value PIPX_BIN_DIR)
else tool=venv; bin=$venv/bin
fi

add_program() {
    [ -n "${WARMTRAY_SOURCE:-}" ] || [ -f "$source/tray_app/__init__.py" ] ||
        fail "Run this script from a clone of warmtray, or set WARMTRAY_SOURCE."

    python=
    for name in python3 python3.15; do
        if has $name && $name -c 'import sys; sys.exit(sys.version_info < (3, 15))'; then python=$name; break; fi
    done
    [ -n "$python" ] || [ $tool = uv ] || fail "warmtray needs Python 3.15 or later, or uv."

    case $tool in
        uv)
            # Under a Mac's other Pythons the icon may not appear, and an upgrade of Homebrew's breaks the app.
            if [ "$(uname)" = Darwin ]; then export UV_MANAGED_PYTHON=1; fi
            uv tool install --quiet --force --reinstall --compile-bytecode --python '>=3.15' "$source"
            ;;
        pipx) pipx install --force --python "$(command -v "$python")" "$source" ;;
        venv)
            # An environment whose Python is gone cannot be brought up to date.
            if [ -f "$venv/pyvenv.cfg" ] && [ ! -x "$bin/python" ]; then rm -r "$venv"; fi
            $python -m venv "$venv" || fail "Could not make an environment. On Debian and Ubuntu, install python3-venv."
            "$bin/python" -m pip install --quiet --disable-pip-version-check --upgrade "$source"
            mkdir -p "$(dirname "$link")"
            [ -e "$link" ] || ln -sf "$bin/warmtray" "$link"
            ;;
    esac
}

remove_program() {
    case $tool in
        uv) uv tool uninstall warmtray ;;
        pipx) pipx uninstall warmtray ;;
        venv)
            if [ "$(readlink "$link" || true)" = "$bin/warmtray" ]; then rm "$link"; fi
            rm -r "$venv"
            ;;
    esac
}

if [ -n "$uninstall" ]; then
    if program_runs; then
        echo "The program in $bin goes too, once the rest is undone."
        "$bin/warmtray" uninstall "$@"
        remove_program
    else
        echo "The program is gone, and only it knows its files. It is installed in $bin for as long as this takes."
        add_program
        status=0
        "$bin/warmtray" uninstall "$@" || status=$?
        remove_program
        exit $status
    fi
    exit
fi

echo "Installing the program as $bin/warmtray, in an environment of its own. Nothing else changes until you agree."
add_program

"$bin/warmtray" install "$@" || {
    status=$?
    echo "The program itself is installed. This script's --uninstall removes it." >&2
    exit $status
}
has warmtray || echo "To use the warmtray command, add $(dirname "$link") to your PATH."

#!/bin/sh
# Installs warmtray in an environment of its own, then runs `warmtray install` with this script's arguments.
#   install.sh [--yes] [--no-autostart] [--statusline] [--hold]
#   install.sh --uninstall [--yes] [--purge]
# WARMTRAY_SOURCE names a wheel, a folder or a git+ URL to install; the default is this checkout.
set -eu

source=${WARMTRAY_SOURCE:-$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)}
link=$HOME/.local/bin/warmtray

has() { command -v "$1" >/dev/null 2>&1; }
fail() { echo "$1" >&2; exit 1; }
program_runs() { "$bin/warmtray" --help >/dev/null 2>&1; }
is_new_enough() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null; }

uninstall=
for argument; do
    shift
    case $argument in
        --uninstall) uninstall=yes ;;
        -h | --help) sed -n '2,5s/^# //p' "$0"; exit ;;
        *) set -- "$@" "$argument" ;;
    esac
done

use_tool() {
    tool=$1
    case $tool in
        uv) has uv && environment=$(uv tool dir)/warmtray && bin=$(uv tool dir --bin) ;;
        pipx)
            has pipx && environment=$(pipx environment --value PIPX_LOCAL_VENVS)/warmtray &&
                bin=$(pipx environment --value PIPX_BIN_DIR)
            ;;
        venv) environment=${XDG_DATA_HOME:-$HOME/.local/share}/warmtray && bin=$environment/bin ;;
    esac || return
    # An upgrade keeps the old environment here, whole, until the new one works.
    previous=$environment.previous
}

# The one that installed warmtray before, or else the best that is there.
choose_tool() {
    for name in venv uv pipx; do
        use_tool $name || continue
        if [ -f "$environment/pyvenv.cfg" ] || [ -d "$previous" ]; then return; fi
    done
    use_tool uv || use_tool pipx || use_tool venv
}

find_python() {
    for name in python3 python3.15; do
        if is_new_enough $name; then command -v $name; return; fi
    done
    has uv || fail "warmtray needs Python 3.15 or later, or uv, which brings its own. Nothing was changed."
    uv run --quiet --no-project --python '>=3.15' python -c 'import sys; print(sys._base_executable)'
}

restore_previous() {
    if [ -d "$previous" ]; then
        rm -rf "$environment"
        mv "$previous" "$environment"
        echo "The upgrade did not finish, so the earlier version is back in place." >&2
    fi
}

discard_previous() {
    if [ -d "$previous" ]; then
        # Our data is in this folder too if WARMTRAY_HOME or XDG_STATE_HOME points there.
        for path in "$previous"/*; do
            if [ -e "$path" ] && [ ! -e "$environment/${path##*/}" ]; then mv "$path" "$environment"; fi
        done
        mv "$previous" "$environment.discarded-$$"  # in one step, so that half of it is never restored
        rm -rf "$environment.discarded-$$"
    fi
}

pip_install() { "$bin/python" -m pip install --quiet --disable-pip-version-check --upgrade "$source"; }

# An environment cannot change its Python, and uv and pipx may delete theirs when they fail.
replace_environment() {
    [ "$tool" = uv ] || python=$(find_python)
    if [ -d "$environment" ]; then mv "$environment" "$previous"; fi
    trap 'rm -rf "$environment"; restore_previous' EXIT
    trap 'exit 1' HUP INT TERM
    case $tool in
        uv) uv tool install --quiet --force --reinstall --compile-bytecode --python '>=3.15' "$source" ;;
        pipx) pipx install --force --python "$python" "$source" ;;
        venv)
            "$python" -m venv "$environment" ||
                fail "Could not make an environment. On Debian and Ubuntu, install python3-venv."
            pip_install
            ;;
    esac
    program_runs || fail "$bin/warmtray does not start."
    trap - EXIT HUP INT TERM
    discard_previous
    for program in "$bin"/warmtray-*; do
        [ -e "$program" ] || rm -f "$program"  # a link to one that only the earlier version had
    done
}

add_program() {
    [ -n "${WARMTRAY_SOURCE:-}" ] || [ -f "$source/tray_app/__init__.py" ] ||
        fail "Run this script from a clone of warmtray, or set WARMTRAY_SOURCE."
    # Under a Mac's other Pythons the icon may not appear, and an upgrade of Homebrew's breaks the app.
    if [ "$(uname)" = Darwin ]; then export UV_MANAGED_PYTHON=1; fi

    if [ "$tool" = venv ] && program_runs && is_new_enough "$bin/python"; then
        pip_install  # in place, so that the hooks of open sessions keep working meanwhile
    else
        replace_environment
    fi
    if [ "$tool" = venv ] && [ ! -e "$link" ]; then
        mkdir -p "$(dirname "$link")"
        ln -sf "$bin/warmtray" "$link"
    fi
}

remove_program() {
    case $tool in
        uv) uv tool uninstall warmtray ;;
        pipx) pipx uninstall warmtray ;;
        venv)
            if [ "$(readlink "$link" || true)" = "$bin/warmtray" ]; then rm "$link"; fi
            rm -r "$environment"
            ;;
    esac
}

choose_tool
restore_previous  # after an upgrade that was killed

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

# Shared by the shell scripts here, which set $root. Makes the virtual environment $venv.
venv=${CODEGYM_VENV:-$root/.venv}
# It is installed uncompiled, so each process would otherwise compile its imports anew.
unset PYTHONDONTWRITEBYTECODE

find_python() {
    for candidate in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11 python}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "codegym needs Python 3.11 or later. Install it, or name it in \$PYTHON." >&2
    return 1
}

# install NAME PACKAGE [PIP ARGUMENTS]: does nothing until they or pyproject.toml change.
install() {
    stamp=$venv/installed-$1
    shift
    wanted=$(echo "$@" && cat "$root/pyproject.toml")
    [ "$wanted" = "$(cat "$stamp" 2>/dev/null)" ] && return
    echo "Installing into $venv ..." >&2
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile --editable "$@" >&2
    printf '%s\n' "$wanted" >"$stamp"
}

if [ ! -x "$venv/bin/pip" ]; then
    python=$(find_python)
    "$python" -m venv "$venv" >&2
fi

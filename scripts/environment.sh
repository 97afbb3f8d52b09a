# Sourced by the other scripts: moves to the repository's root and defines how to set a machine up.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# What Qt and OpenGL load on Debian and Ubuntu. Other systems bring their own.
QT_LIBRARIES=(libgl1 libgl1-mesa-dri libegl1 libglib2.0-0 libdbus-1-3 libfontconfig1 fonts-dejavu-core
    libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0
    libxcb-render-util0 libxcb-shape0)

# install_system_packages [PACKAGE...]: asks for root only if something is missing.
install_system_packages() {
    command -v apt-get >/dev/null || return 0
    local packages=("${QT_LIBRARIES[@]}" "$@") as_root=(env DEBIAN_FRONTEND=noninteractive)
    python3 -c "import ensurepip" 2>/dev/null || packages+=(python3-venv)
    local plan
    plan=$(apt-get install --simulate --no-upgrade --no-install-recommends "${packages[@]}" 2>/dev/null) &&
        [[ $plan != *$'\nInst '* ]] && return 0
    [[ $EUID == 0 ]] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq --no-upgrade --no-install-recommends "${packages[@]}" >/dev/null
}

# install_project EXTRAS: installs this clone into .venv, and activates that.
install_project() {
    python3 -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "python3 must be 3.11 or later.")'
    [[ -d .venv ]] || python3 -m venv .venv
    source .venv/*/activate # bin, or Scripts on Windows
    echo "Installing into .venv. The first time takes a few minutes."
    python -m pip install --quiet --no-compile --constraint scripts/constraints.txt --editable ".[$1]"
}

# on_virtual_display COMMAND...: macOS and Windows have no Xvfb, and use the real screen.
on_virtual_display() {
    if [[ $OSTYPE == linux* ]]; then
        QT_QPA_PLATFORM=xcb xvfb-run --auto-servernum --server-args="-screen 0 1920x1200x24" "$@"
    else
        "$@"
    fi
}

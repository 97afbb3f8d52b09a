#!/usr/bin/env bash
# Sets everything up, then lints, checks the types and the imports, and runs the tests. Arguments go to pytest.
source "$(dirname "$0")/environment.sh"

# Ubuntu has Chromium only as a snap. Without it, the one test of the HTML report in a browser is skipped.
browser=$(grep -qsx ID=debian /etc/os-release && echo chromium || true)
install_system_packages xvfb xauth $browser
install_project dev
unset PYTHONDONTWRITEBYTECODE # many tests start a Python of their own, which would compile torch each time
ruff check .
ruff format --check .
mypy src
lint-imports --no-cache
on_virtual_display pytest "$@"

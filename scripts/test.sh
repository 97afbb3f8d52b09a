#!/usr/bin/env bash
# Sets everything up, then lints, checks the types and runs the tests. Arguments go to pytest.
source "$(dirname "$0")/environment.sh"

install_system_packages xvfb xauth
install_project dev
ruff check .
ruff format --check .
mypy src
on_virtual_display pytest "$@"

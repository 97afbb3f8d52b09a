#!/usr/bin/env bash
# Sets everything up and opens napari on a sample, with the repair widget docked.
source "$(dirname "$0")/environment.sh"

install_system_packages
install_project all
oct-repair view

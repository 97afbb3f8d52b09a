"""Check the release: build it, then install it into fresh environments from the wheel and from a git URL.

Needs `pip install build twine`. The git URL installs the last commit, so commit first.
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run(*command: str | Path, cwd: Path) -> None:
    print("+", *command, flush=True)
    subprocess.run(command, cwd=cwd, check=True)


def check_fresh_install(requirement: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        venv.create(folder / "env", with_pip=True)
        programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
        constraint = ROOT / "scripts" / "constraints.txt"
        run(programs / "pip", "install", "--quiet", "--no-compile", "--constraint", constraint, requirement, cwd=folder)
        run(programs / "npe2", "validate", "napari-oct-repair", cwd=folder)
        run(programs / "oct-repair", "--help", cwd=folder)
        run(programs / "python", "-I", ROOT / "scripts" / "repair_offline.py", cwd=folder)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        dist = Path(name)
        run(sys.executable, "-m", "build", "--outdir", dist, cwd=ROOT)  # builds the wheel from the sdist
        run(sys.executable, "-m", "twine", "check", "--strict", *dist.iterdir(), cwd=ROOT)
        check_fresh_install(str(next(dist.glob("*.whl"))))
    check_fresh_install(f"git+{ROOT.as_uri()}")
    print("The wheel and the git URL both install, and repair with no network.")


if __name__ == "__main__":
    main()

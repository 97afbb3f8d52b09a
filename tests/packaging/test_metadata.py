import re
import tomllib
from pathlib import Path

import yaml
from npe2 import PluginManifest

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
MANIFEST = PluginManifest.from_file(ROOT / "napari.yaml")


def test_every_command_in_the_manifest_imports():
    assert MANIFEST.name == PROJECT["name"]
    MANIFEST.validate_imports()


def test_base_dependencies_have_lower_bounds_and_no_qt_binding():
    for requirement in PROJECT["dependencies"]:
        assert ">=" in requirement and not re.search(r"pyqt|pyside|\[all\]|\[qt\]", requirement, re.IGNORECASE)


def test_the_weights_are_under_10_mb():
    assert 0 < sum(path.stat().st_size for path in (ROOT / "src").rglob("*.safetensors")) < 10_000_000


def test_the_citation_is_of_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == PROJECT["version"]

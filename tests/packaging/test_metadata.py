import re
import tomllib
from pathlib import Path

import yaml
from npe2 import PluginManifest

from napari_oct_repair.files import SUFFIXES, VENDOR_SUFFIXES

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
MANIFEST = PluginManifest.from_file(ROOT / "napari.yaml")


def test_every_command_in_the_manifest_imports():
    assert MANIFEST.name == PROJECT["name"]
    MANIFEST.validate_imports()


def test_the_reader_claims_exactly_what_it_knows():
    [reader] = MANIFEST.contributions.readers
    assert set(reader.filename_patterns) == {f"*{suffix}" for suffix in SUFFIXES + VENDOR_SUFFIXES}


def test_base_dependencies_have_lower_bounds_and_no_qt_binding():
    for requirement in PROJECT["dependencies"]:
        assert ">=" in requirement and not re.search(r"pyqt|pyside|\[all\]|\[qt\]", requirement, re.IGNORECASE)


def test_the_weights_are_under_10_mb():
    assert 0 < sum(path.stat().st_size for path in (ROOT / "src").rglob("*.safetensors")) < 10_000_000


def test_the_citation_is_of_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == PROJECT["version"]

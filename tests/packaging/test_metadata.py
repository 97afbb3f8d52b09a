import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

import yaml
from npe2 import PluginManifest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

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


def test_every_imported_package_is_declared():
    requirements = chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    declared = {canonicalize_name(Requirement(one).name) for one in requirements}
    imported = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    providers = packages_distributions()
    third_party = imported - sys.stdlib_module_names
    assert {name for name in third_party if not declared & set(map(canonicalize_name, providers[name]))} == set()

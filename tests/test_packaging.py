"""What an install gets."""

import ast
import configparser
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
ABOUT = f"fairlog-{PROJECT['version']}.dist-info"


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def installed(unpacked, tmp_path):
    """Runs the wheel's own entry point, outside the checkout."""
    points = configparser.ConfigParser()
    points.read(unpacked / ABOUT / "entry_points.txt")
    module, function = points["console_scripts"]["fairlog"].split(":")
    program = f"import {module} as m; assert m.__file__.startswith({str(unpacked)!r}); m.{function}()"

    def run(*words, **variables):
        env = {**os.environ, "PYTHONPATH": str(unpacked), "PYTHONDONTWRITEBYTECODE": "1", **variables}
        return subprocess.check_output([sys.executable, "-c", program, *words], cwd=tmp_path, env=env, text=True)

    return run


def files_of(package):
    return {str(file.relative_to(package)) for file in package.rglob("*") if file.is_file() and file.suffix != ".pyc"}


def test_the_wheel_holds_all_of_fairlog_and_nothing_else(unpacked):
    assert {each.name for each in unpacked.iterdir()} == {"fairlog", ABOUT}
    held = files_of(unpacked / "fairlog")
    assert held == files_of(ROOT / "fairlog")
    assert {"py.typed", "projections/audits/bill.sql", "server/console/index.html"} <= held


def test_it_says_its_version(installed):
    assert installed("--version") == f"fairlog {PROJECT['version']}\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("rep", {"replay", "reprioritize"}), ("replay ver", {"verify"}), ("submit --dr", {"--dry-run"})],
)
def test_the_shell_completes(installed, typed, offered):
    words = {"COMP_WORDS": f"fairlog {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert set(installed(_FAIRLOG_COMPLETE="complete_bash", **words).split()) == offered


def test_whatever_it_imports_is_a_declared_dependency():
    def plain(name):
        return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")

    imported = set()
    for file in ROOT.glob("fairlog/**/*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [each.name for each in node.names] if isinstance(node, ast.Import) else [node.module]
                imported |= {name.partition(".")[0] for name in names}
    declared, owners = set(map(plain, PROJECT["dependencies"])), packages_distributions()
    others = imported - sys.stdlib_module_names - {"fairlog"}
    assert {name for name in others if not declared.intersection(map(plain, owners[name]))} == set()

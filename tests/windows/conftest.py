"""A Windows machine, as far as Wine is one, and culprit.exe on it."""
import copy
import shutil
import sys
from pathlib import Path

import pytest
from wine import EXE, PROGRAMS, windows_machine

sys.path += [str(Path(__file__).parents[1] / area) for area in ("etl", "pdb", "web")]


@pytest.fixture(scope="session")
def wine_env(tmp_path_factory):
    if not (EXE.exists() and PROGRAMS.exists() and shutil.which("wine")):
        pytest.skip("no Windows program to test; it needs `make windows` and Wine")
    prefix = tmp_path_factory.mktemp("wine") / "prefix"
    with windows_machine(prefix) as env:
        yield env
    shutil.rmtree(prefix)


@pytest.fixture
def drive_c(wine_env):
    return Path(wine_env["WINEPREFIX"]) / "drive_c"


@pytest.fixture
def local_data(drive_c):
    """culprit's folder under %LOCALAPPDATA%, absent at first."""
    [parent] = drive_c.glob("users/*/AppData/Local")
    shutil.rmtree(parent / "culprit", ignore_errors=True)
    return parent / "culprit"


@pytest.fixture
def exe(culprit, wine_env, local_data):
    """As the `culprit` fixture, and in the same folder."""
    exe = copy.copy(culprit)
    exe.env = dict(wine_env)
    # With no preloader, Wine cannot start if a randomly placed heap is where Windows wants something else.
    exe.command = lambda *arguments: ["setarch", "-R", "wine", str(EXE), *map(str, arguments)]
    return exe

"""Runs dist/windows/culprit.exe under Wine, for tests and benchmarks."""
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXE = ROOT / "dist/windows/culprit.exe"
PROGRAMS = ROOT / "build-windows/tests/windows/programs"
IDLE_SECONDS = 120  # after which a server that was left behind ends


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


WORKLOAD = windows_path(PROGRAMS / "workload.exe")


@contextmanager
def windows_machine(prefix):
    """Makes a Wine prefix, and keeps one server up so that each program starts quickly. Yields its environment."""
    prefix.mkdir()
    env = {name: value for name, value in os.environ.items()
           if not name.lower().endswith("_proxy") and name not in ("DISPLAY", "WAYLAND_DISPLAY")}
    env |= {"WINEPREFIX": str(prefix), "WINEDEBUG": "-all,err+virtual", "LC_ALL": "C.UTF-8",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="}
    quietly = {"env": env, "stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", f"-p{IDLE_SECONDS}"], check=True, **quietly)
    try:
        subprocess.run(["wine", "wineboot"], check=True, timeout=600, **quietly)
        yield env
    finally:
        subprocess.run(["wineserver", "-k"], **quietly)
        subprocess.run(["wineserver", "-w"], **quietly)

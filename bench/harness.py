"""What every benchmark uses: timing a command, and reporting a figure beside its target.

A file of this folder has functions named bench_*, which take a scratch folder and yield Rows.
"""
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional, Sequence

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CULPRIT = BUILD / "culprit"
PYTHON = ["/usr/bin/python3", ROOT / "bench/programs/busy.py"]  # takes a number of rounds
CORPUS = (ROOT / os.environ.get("CULPRIT_CORPUS", "../shared/corpus")).resolve()
RUNS = int(os.environ.get("CULPRIT_BENCH_RUNS", "3"))

Command = Sequence[Any]


@dataclass
class Figure:
    """Repeated readings of one thing."""
    readings: Sequence[float]
    unit: str

    @property
    def median(self) -> float:
        return statistics.median(self.readings)

    def __str__(self) -> str:
        def brief(number: float) -> str:
            return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
        spread = f" ({brief(min(self.readings))} to {brief(max(self.readings))})" if len(self.readings) > 1 else ""
        return f"{brief(self.median)} {self.unit}{spread}"


@dataclass
class Cost:
    wall: Figure
    cpu: Figure  # of the command and the children that it waited for
    memory: Figure  # peak resident


@dataclass
class Row:
    name: str
    ours: Figure
    target: str = ""
    is_met: Optional[bool] = None
    peer_name: str = ""
    peer: Optional[Figure] = None


def run(command: Command, **options: Any) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True,
                          **options).stdout


def conda_program(name: str) -> str:
    """The path of a peer that Debian lacks; empty if it cannot be had."""
    return shutil.which(name) or run([ROOT / "tools/conda-program", name, f"bin/{name}"]).strip()


def measure(command: Command, runs: int = RUNS, **options: Any) -> Cost:
    wall, cpu, memory = [], [], []
    with tempfile.NamedTemporaryFile() as peak:
        # A child starts with its parent's peak memory, so a small parent measures it.
        words = ["time", "--format", "%M", "--output", peak.name, *map(str, command)]
        for _ in range(runs):
            started = time.perf_counter()
            child = subprocess.Popen(words, **{"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options})
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode != 0:
                raise subprocess.CalledProcessError(child.returncode, child.args)
            wall.append(time.perf_counter() - started)
            cpu.append(usage.ru_utime + usage.ru_stime)
            memory.append(int(Path(peak.name).read_text()) / 1024)
    return Cost(Figure(wall, "s"), Figure(cpu, "s CPU"), Figure(memory, "MB"))


def at_most(name: str, ours: Figure, limit: float) -> Row:
    return Row(name, ours, f"at most {limit:g} {ours.unit}", ours.median <= limit)


def at_least(name: str, ours: Figure, limit: float) -> Row:
    return Row(name, ours, f"at least {limit:g} {ours.unit}", ours.median >= limit)


def ratio_at_most(name: str, ours: Figure, peer_name: str, peer: Figure, limit: float) -> Row:
    return Row(name, ours, f"ratio at most {limit:.3g}", ours.median <= limit * peer.median, peer_name, peer)

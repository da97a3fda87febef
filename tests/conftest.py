"""Fixtures that every test of a whole command uses."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("CULPRIT_BUILD", "build")
IS_SANITIZED = "sanitized" in BUILD.name
SANITIZER_STATUS = 86  # apart from every status of culprit's own

os.environ["ASAN_OPTIONS"] = f"exitcode={SANITIZER_STATUS}"
os.environ["UBSAN_OPTIONS"] = f"exitcode={SANITIZER_STATUS}:print_stacktrace=1"
for variable in ("DEBUGINFOD_URLS", "_NT_SYMBOL_PATH", "_NT_ALT_SYMBOL_PATH", "SUDO_UID", "SUDO_GID"):
    os.environ.pop(variable, None)
# A run in the background, or under nohup, starts with these ignored, and would pass that on to every program.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    if IS_SANITIZED:
        items[:] = [item for item in items if not item.get_closest_marker("unsanitized")]


class Culprit:
    """Runs the program in a test's own folder, with its own cache and settings."""

    def __init__(self, folder):
        self.path = BUILD / "culprit"
        self.folder = folder
        self.env = {**os.environ, "XDG_CACHE_HOME": str(folder / ".cache"), "XDG_CONFIG_HOME": str(folder / ".config")}

    def command(self, *arguments):
        return [str(self.path), *map(str, arguments)]

    def __call__(self, *arguments, status=0, env=None, timeout=120, **options):
        """Checks the exit status, unless that is None."""
        options = {"cwd": self.folder, "encoding": "utf-8", **options}
        done = subprocess.run(self.command(*arguments), capture_output=True, timeout=timeout,
                              env={**self.env, **(env or {})}, **options)
        assert done.returncode != SANITIZER_STATUS, done.stderr
        assert status is None or done.returncode == status, f"status {done.returncode}: {done.stderr}"
        return done

    def start(self, *arguments, env=None, **options):
        return subprocess.Popen(self.command(*arguments),
                                **{"cwd": self.folder, "env": {**self.env, **(env or {})}, **options})

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--format", "json", **options).stdout)

    def rows(self, *arguments, **options):
        return self.json(*arguments, **options)["rows"]

    def sql(self, trace, query):
        return self.rows("sql", trace, query)

    def error(self, *arguments, status=1, **options):
        """The message of a command that must fail."""
        return self(*arguments, status=status, **options).stderr


@pytest.fixture
def culprit(tmp_path):
    return Culprit(tmp_path)


@pytest.fixture(scope="module")
def module_culprit(tmp_path_factory):
    """For a recording that the tests of one file share."""
    return Culprit(tmp_path_factory.mktemp("module"))


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def corpus():
    folder = (ROOT / os.environ.get("CULPRIT_CORPUS", "../shared/corpus")).resolve()
    if not folder.is_dir():
        pytest.skip(f"no corpus at {folder}; set CULPRIT_CORPUS")
    return folder


@pytest.fixture(scope="session")
def compile_program(tmp_path_factory):
    """Builds a C or C++ file, named from the project's root, as an ordinary optimised program."""
    built = {}

    def compile_once(source, *flags):
        source = ROOT / source
        if (source, flags) not in built:
            program = tmp_path_factory.mktemp("program") / source.stem
            compiler = "gcc" if source.suffix == ".c" else "g++"
            subprocess.run([compiler, "-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-o", program, source, *flags],
                           check=True)
            built[source, flags] = program
        return built[source, flags]

    return compile_once


@pytest.fixture
def write_trace(build, tmp_path):
    """Makes a recording from rows; those with no thread are of thread 11 "main" in process 10 "app"."""
    def write(name="rows.culprit", **tables):
        owner = {"process": "app", "pid": 10, "thread": "main", "tid": 11}
        tables = {table: [{**owner, **row} for row in rows] for table, rows in tables.items()}
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        subprocess.run([build / "tests/write_rows", path], input=json.dumps({"tables": tables}), text=True, check=True)
        return path

    return write


@pytest.fixture
def write_costs(write_trace):
    """Makes a recording of 1 ms samples from {stack: ms}."""
    def write(name, costs, **owner):
        stacks = [stack for stack, ms in costs.items() for _ in range(ms)]
        return write_trace(name, cpu=[{"time_ms": i, "weight_ms": 1, "stack": stack, **owner}
                                      for i, stack in enumerate(stacks)])

    return write

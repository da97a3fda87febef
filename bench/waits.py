"""What recording waits and files costs: on a context switch, on a busy server, and on disk."""
import contextlib
import itertools
import json
import signal
import socket
import statistics
import subprocess
import time
from pathlib import Path
from typing import Iterator

from harness import CULPRIT, ROOT, RUNS, Command, Figure, Row, at_most, ratio_at_most, run

ROUNDS = 100_000
WRITES = 100_000
REQUESTS = 10_000
BURSTS = 42  # throughput on loopback drifts from one second to the next, so the servers take short turns
# perf mounts tracefs if it finds none, so it gets a mount namespace of its own.
PERF = ["unshare", "--mount", "perf", "record", "-q", "-g"]
PERF_WAITS = [*PERF, "-e", "sched:sched_switch,sched:sched_waking"]
TIME_TO_ATTACH = 1


def build(folder: Path, source: str) -> Path:
    program = folder / Path(source).stem
    run(["gcc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-o", program, ROOT / source])
    return program


def info(trace: Path) -> dict:
    return json.loads(run([CULPRIT, "info", trace, "--format", "json"]))


def bytes_an_event(trace: Path, table: str) -> float:
    return trace.stat().st_size / info(trace)["tables"][table]


def bench_context_switch(folder: Path) -> Iterator[Row]:
    command, trace = [build(folder, "bench/programs/ping_pong.c"), ROUNDS], folder / "waits.culprit"

    def switch_ns(*recorder) -> float:
        return float(run([*recorder, *command]).split()[0])

    ours, perf, lost, sizes = [], [], [], []
    for _ in range(RUNS):
        bare = switch_ns()
        ours.append(switch_ns(CULPRIT, "record", "--profile", "waits", "-o", trace, "--") - bare)
        perf.append(switch_ns(*PERF_WAITS, "-o", folder / "perf.data", "--") - bare)
        lost.append(info(trace)["lost_events"])
        sizes.append(bytes_an_event(trace, "waits"))
    yield ratio_at_most("Time added to a context switch", Figure(ours, "ns"), "perf", Figure(perf, "ns"), 0.6)
    yield at_most("Lost meanwhile", Figure(lost, "events"), 0)
    yield at_most("Size of a wait, with its run and its wake-up", Figure(sizes, "bytes"), 12)


def bench_file_calls(folder: Path) -> Iterator[Row]:
    trace = folder / "files.culprit"
    run([CULPRIT, "record", "--profile", "files", "-o", trace, "--", build(folder, "tests/record/programs/io.c"),
         "writes", WRITES], cwd=folder)
    yield at_most("Size of a file call", Figure([bytes_an_event(trace, "files")], "bytes"), 12)


@contextlib.contextmanager
def running(command: Command) -> Iterator[subprocess.Popen]:
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(TIME_TO_ATTACH)
            assert process.poll() is None, f"{command[0]} ended early"
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class LoadedRedis:
    """A server, and a shell that runs its clients on request, so that a recorder can follow either or both."""

    def __init__(self, folder: Path, stack: contextlib.ExitStack):
        port = free_port()
        self.server = stack.enter_context(running(
            ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]))
        burst = f"redis-benchmark -p {port} -t get -n {REQUESTS} -c 8 --csv | tail -n 1"
        self.clients = stack.enter_context(subprocess.Popen(["sh", "-c", f"while read _; do {burst}; done"],
                                                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))

    def pids(self, has_clients: bool) -> str:
        return f"{self.server.pid},{self.clients.pid}" if has_clients else str(self.server.pid)

    def throughput(self) -> float:
        assert self.clients.stdin and self.clients.stdout
        print(file=self.clients.stdin, flush=True)
        return float(self.clients.stdout.readline().split(",")[1].strip('"'))


def percents_lost(folder: Path, has_clients: bool, adds_wakeups: bool = False) -> tuple[float, float]:
    """To culprit and to perf. Each is the median over the bursts, against the bare server's in the same turn."""
    with contextlib.ExitStack() as stack:
        bare, ours, perf = sites = [LoadedRedis(folder, stack) for _ in range(3)]
        stack.enter_context(running([CULPRIT, "record", "--profile", "general", "-o", folder / "redis.culprit",
                                     "--pid", ours.pids(has_clients)]))
        stack.enter_context(running([*PERF_WAITS, "-e", "cpu-clock/freq=1000/", "-o", folder / "perf.data",
                                     "-p", perf.pids(has_clients)]))
        if adds_wakeups:
            stack.enter_context(running([*PERF, "-e", "sched:sched_waking", "--filter", f"pid == {perf.server.pid}",
                                         "-o", folder / "wakeups.data", "-p", perf.clients.pid]))
        turns = [{site: site.throughput() for site in order}
                 for order in itertools.islice(itertools.cycle(itertools.permutations(sites)), BURSTS)]
    ours_lost, perf_lost = (statistics.median(100 * (1 - turn[site] / turn[bare]) for turn in turns)
                            for site in (ours, perf))
    return ours_lost, perf_lost


def bench_general_on_redis(folder: Path) -> Iterator[Row]:
    def figures(**how: bool) -> list[Figure]:
        return [Figure(readings, "%") for readings in zip(*(percents_lost(folder, **how) for _ in range(RUNS)))]

    name = "Redis's throughput lost to `general`, recording the server"
    ours, perf = figures(has_clients=True)
    yield ratio_at_most(f"{name} and its clients", ours, "perf", perf, 0.5)
    # perf sees a wake-up only if it follows the waker, so it needs a second recording to have the server's.
    ours, perf = figures(has_clients=False, adds_wakeups=True)
    yield ratio_at_most(f"{name} alone", ours, "perf, with the server's wake-ups", perf, 0.5)
    ours, perf = figures(has_clients=False)
    yield Row("The same", ours, peer_name="perf, without them", peer=perf)

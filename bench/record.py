"""What recording costs, beside perf. It needs root.

CULPRIT_BENCH_SAMPLES and CULPRIT_BENCH_RING_SECONDS shorten the long ones. The soak runs only when it is given
a length: CULPRIT_BENCH_SOAK_SECONDS=900 make bench ONLY=record.soak
"""
import json
import os
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator

from harness import (BUILD, CULPRIT, PYTHON, ROOT, RUNS, Command, Figure, Row, at_least, at_most, measure,
                     ratio_at_most, run)

SAMPLES = int(os.environ.get("CULPRIT_BENCH_SAMPLES", "500000"))
SOAK_SECONDS = int(os.environ.get("CULPRIT_BENCH_SOAK_SECONDS", "0"))
RING_SECONDS = int(os.environ.get("CULPRIT_BENCH_RING_SECONDS", "60"))
MB = 1 << 20

NODE = ["node", ROOT / "bench/programs/busy.js"]
SPLIT = BUILD / "examples/split"
DWARF = ["--call-graph", "dwarf"]


def gcc_build(folder: Path) -> Command:
    return ["sh", "-c", f"for source in {ROOT}/src/trace/*.c; do gcc -O2 -D_GNU_SOURCE -I{ROOT}/src -c $source "
                        f"-o {folder}/object.o; done"]


def record(folder: Path, hertz: int = 1000) -> list[Any]:
    return [CULPRIT, "record", "-o", folder / "a.culprit", "--interval", f"{1000 / hertz}ms", "--"]


def perf_record(folder: Path, hertz: int, stacks: list[str]) -> list[Any]:
    return ["perf", "record", "--no-bpf-event", "-N", "-e", "cpu-clock", "-F", hertz, *stacks,
            "-o", folder / "perf.data", "--"]


def sql_value(trace: Path, query: str) -> float:
    return float(run([CULPRIT, "sql", trace, query, "--format", "csv"]).split()[-1])


def whole_percent(trace: Path) -> Figure:
    return Figure([sql_value(trace, "select 100 * avg(stack not like 'BROKEN%') from cpu")], "%")


def cpu_in_turns(recorders: list[Command], folder: Path) -> list[tuple[Figure, Figure]]:
    """For each, the CPU time with the workload's and without it.

    Taking turns spreads the machine's changes of speed evenly. The tools differ by little, so there are many."""
    times = folder / "times"

    def both(recorder: Command) -> tuple[float, float]:
        total = measure([*recorder, "time", "--format", "%U %S", "--output", times, *PYTHON, 300], runs=1).cpu.median
        return total, total - sum(map(float, times.read_text().split()))

    rounds = [[both(recorder) for recorder in recorders] for _ in range(RUNS * 3)]
    return [(Figure([total for total, _ in pairs], "s CPU"), Figure([own for _, own in pairs], "s CPU"))
            for pairs in zip(*rounds)]


def bench_cpu(folder: Path) -> Iterator[Row]:
    for hertz in (1000, 8000):
        (ours, ours_alone), (dwarf, dwarf_alone), (frame_pointers, _) = cpu_in_turns(
            [record(folder, hertz), perf_record(folder, hertz, DWARF), perf_record(folder, hertz, ["-g"])], folder)
        name = f"CPU of python and the recorder at {hertz // 1000} kHz"
        yield ratio_at_most(name, ours, "perf, DWARF", dwarf, 1)
        yield Row(name, ours, "aim for 1", None, "perf -g", frame_pointers)
        yield Row("Of that, the recorder's process", ours_alone, peer_name="perf, DWARF", peer=dwarf_alone)


def bench_start(folder: Path) -> Iterator[Row]:
    yield ratio_at_most("`record -- true`", measure(record(folder) + ["true"]).wall, "perf record",
                        measure(["perf", "record", "-o", folder / "perf.data", "true"]).wall, 0.25)


def bench_finish(folder: Path) -> Iterator[Row]:
    for name, workload in (("node", NODE), ("gcc", gcc_build(folder))):
        waits = []
        for _ in range(RUNS):
            exited = float(run([*record(folder), "sh", "-c", '"$@"; date +%s.%N', "sh", *workload], cwd=folder))
            waits.append(time.time() - exited)
        yield at_most(f"From {name}'s exit to the summary", Figure(waits, "s"), 1)
        yield at_least(f"Whole stacks, {name}", whole_percent(folder / "a.culprit"), 99)


def bench_large(folder: Path) -> Iterator[Row]:
    hertz = 8000
    rounds_a_second = 50 / measure([*PYTHON, 50], runs=1).cpu.median
    workload = [*PYTHON, int(SAMPLES / hertz * rounds_a_second)]
    trace, perf_data = folder / "a.culprit", folder / "perf.data"
    recording = measure(record(folder, hertz) + workload, runs=1)
    run(perf_record(folder, hertz, DWARF) + workload)
    samples = sql_value(trace, "select count(*) from cpu")
    size, perf_size = (Figure([path.stat().st_size / MB], "MB") for path in (trace, perf_data))
    yield ratio_at_most(f"File of {samples:,.0f} python samples", size, "perf, DWARF", perf_size, 0.01)
    yield at_most("A sample, names included", Figure([trace.stat().st_size / samples], "bytes"), 30)
    yield at_least("Whole stacks, python", whole_percent(trace), 99)
    yield at_most("Recorder's peak memory", recording.memory, 150)
    top = measure([CULPRIT, "top", trace])
    report = measure(["perf", "report", "-i", perf_data, "--stdio", "--no-inline"], runs=1)
    yield ratio_at_most("`top` on them", top.wall, "perf report", report.wall, 1 / 50)
    yield at_most("Its memory", top.memory, 200)


@contextmanager
def ring_of(folder: Path, script: str) -> Iterator[Any]:
    """Gives a function that runs a command on a named ring of the script."""
    env = {**os.environ, "CULPRIT_STATE_DIR": str(folder / "state")}

    def control(*arguments: Any) -> str:
        return run([CULPRIT, *arguments], env=env, cwd=folder)

    with subprocess.Popen(["sh", "-c", f"trap 'kill 0' TERM; read go; {script}"], stdin=subprocess.PIPE,
                          start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as workload:
        try:
            control("start", "--keep", f"{RING_SECONDS}s", "--pid", workload.pid)
            workload.stdin.close()
            yield control
            control("cancel")
        finally:
            workload.terminate()


def status_after(control: Any, seconds: float) -> dict[str, Any]:
    time.sleep(seconds)
    return json.loads(control("status", "--format", "json"))["rows"][0]


def bench_ring(folder: Path) -> Iterator[Row]:
    with ring_of(folder, f"{' '.join(map(str, PYTHON))} 1000000 & {SPLIT} 1000 & wait") as control:
        first = status_after(control, 5)
        last = status_after(control, RING_SECONDS + 5)
        elapsed = last["duration_ms"] - first["duration_ms"]
        own, sampling = (Figure([100 * (last[key] - first[key]) / elapsed], "% of a core")
                         for key in ("recorder_cpu_ms", "sampling_ms"))
        yield at_most(f"A {RING_SECONDS} s ring on two busy cores: the recorder", own, 1)
        yield Row("The same: time in BPF", sampling)
        yield at_most("The same: memory", Figure([last["recorder_memory"] / MB], "MB"), 150)
        saves = []
        for _ in range(RUNS):
            started = time.perf_counter()
            control("save", "ring.culprit")
            saves.append(time.perf_counter() - started)
        yield at_most("`save`", Figure(saves, "s"), 1)
        yield at_most("Events lost, saves included", Figure([status_after(control, 1)["lost_events"]], "events"), 0)


def files_known_to_bpf(pid: int) -> int:
    """The only table whose use can grow; the others are arrays."""
    ids = set()
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):  # the recorder has just closed it
            ids.update(line.split()[1] for line in info.read_text().splitlines() if line.startswith("map_id"))
    [table] = [each for each in ids if "shared_files" in run(["bpftool", "map", "show", "id", each])]
    return len(json.loads(run(["bpftool", "-j", "map", "dump", "id", table])))


def bench_soak(folder: Path) -> Iterator[Row]:
    if not SOAK_SECONDS:
        return
    # Each process runs a new copy of the program, so files come and go as well.
    script = f"while :; do cp {SPLIT} {folder}/copy; {folder}/copy 0.003; sleep 0.1; rm {folder}/copy; done"
    with ring_of(folder, script) as control:
        readings = []
        for name, seconds in (("early", SOAK_SECONDS * 0.2), ("late", SOAK_SECONDS * 0.8)):
            status = status_after(control, seconds)
            files = []
            for _ in range(RING_SECONDS // 6 + 1):  # they are let go once in each segment
                files.append(files_known_to_bpf(status["pid"]))
                time.sleep(1)
            control("save", f"{name}.culprit")
            readings.append((Figure([status["recorder_memory"] / MB], "MB"), Figure([max(files)], "files"),
                             whole_percent(folder / f"{name}.culprit")))
    (early_memory, early_files, early_whole), (memory, files, whole) = readings
    yield ratio_at_most(f"Memory after {SOAK_SECONDS} s of short processes", memory, "after a fifth", early_memory, 1.1)
    yield ratio_at_most("Files known to BPF", files, "after a fifth", early_files, 1.25)
    yield Row("Whole stacks", whole, "as before", whole.median >= early_whole.median - 0.5,
              "after a fifth", early_whole)

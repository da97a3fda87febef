"""The stack views on large and on many traces, and how often the gate of `diff` is right."""
import subprocess

from harness import BUILD, CULPRIT, PYTHON, ROOT, Figure, Row, at_least, at_most, measure, ratio_at_most, run

MILLION = 1_000_000
GROUPED = ["--preset", "module-entries", "--fold", "libpart5"]
# PerfView's engine does not run here. This is its CPU time for a trace of the same size and settings, measured once.
PERFVIEW = Figure([40], "s CPU")
GATE_FAILED = 3


def generate(path, samples, stacks=200_000, threads=1000, seed=1):
    run([BUILD / "tests/generate_trace", path, samples, stacks, 30, threads, seed])
    return path


def bench_top(folder):
    costs = {}
    for millions in (10, 100):
        trace = generate(folder / "large.culprit", millions * MILLION)
        costs[millions] = [measure([CULPRIT, "top", trace, *GROUPED, *options]) for options in ([], ["--when"])]
    for index, name in enumerate(["`top`, grouped and folded", "the same with When"]):
        small, large = costs[10][index], costs[100][index]
        yield ratio_at_most(f"{name}: 10 million samples", small.cpu, "PerfView, not in this run", PERFVIEW, 1 / 50)
        yield at_most(f"{name}: memory", small.memory, 500)
        yield ratio_at_most(f"{name}: 100 million samples", large.cpu, "10 million", small.cpu, 10)
        yield at_most(f"{name}: memory at 100 million", large.memory, 3000)


def bench_zoom(folder):
    trace = generate(folder / "large.culprit", 10 * MILLION)

    def times(queries):
        lines = "".join("\t".join([*query.split(), str(trace)]) + "\n" for query in ["top --limit 1", *queries])
        answers = run([BUILD / "tests/ask_session", trace], input=lines).split("\f")[2:]
        return Figure([float(answer.split("\n", 1)[0]) for answer in answers], "ms")

    ranges = [f"--start {300 - width // 2}s --end {300 + width // 2}s" for width in (600, 400, 200, 100, 50, 20, 4)]
    for view in ("top --limit 100", "tree --depth 1", "flame"):
        yield at_most(f"zoom of `{view}`, 10 million samples", times([f"{view} {zoom}" for zoom in ranges]), 100)
    presets = ("modules", "module-entries", "classes", "just-my-app", "no-threads")
    yield at_most("regrouping", times([f"top --limit 100 --preset {preset}" for preset in presets]), 500)


def bench_many(folder):
    traces = [generate(folder / f"{seed}.culprit", 200_000, 5000, 50, seed) for seed in range(1, 101)]
    few, many = (measure([CULPRIT, "top", *traces[:count]]) for count in (10, 100))
    yield ratio_at_most("`top` of 100 unlike traces of 200,000 samples", many.cpu, "10 traces", few.cpu, 12.5)
    yield Row("the same: memory", many.memory, peer_name="10 traces", peer=few.memory)
    few, many = (measure([CULPRIT, "top", *traces[:1] * count]) for count in (10, 100))
    yield ratio_at_most("`top` of 100 like traces: memory", many.memory, "10 traces", few.memory, 1.5)
    for name, words in (("table", ["cpu", "--by", "host,module"]),
                        ("sql", ["select host, module, sum(weight_ms) from cpu group by 1, 2"])):
        few, many = (measure([CULPRIT, name, *traces[:1] * count, *words]) for count in (10, 100))
        yield ratio_at_most(f"`{name}` by host and module, 100 like traces", many.cpu, "10 traces", few.cpu, 12.5)
        yield ratio_at_most("the same: memory", many.memory, "10 traces", few.memory, 1.5)


def gate_fails(folder, program, percent, runs):
    sides = {folder / f"before-{runs}": 100, folder / f"after-{runs}": percent}
    for number in range(runs):
        for side, work in sides.items():
            side.mkdir(exist_ok=True)
            run([CULPRIT, "record", "-o", side / str(number), "--", *program, work])
    status = subprocess.run([CULPRIT, "diff", *sides, "--fail-above", "10%"], capture_output=True).returncode
    assert status in (0, GATE_FAILED)
    return status == GATE_FAILED


def gate_rows(folder, name, program):
    def times(pairs, happens):
        return Figure([sum(happens() for _ in range(pairs))], "times")

    def bare_run_grows():
        before, after = measure([*program, 100], runs=2).cpu.readings
        return after > 1.1 * before

    yield Row(f"{name}, with no recorder: CPU time grows by 10%, of 40 identical pairs", times(40, bare_run_grows))
    for runs, gate in ((1, f"{name}: gate"), (5, f"{name}: gate on five runs a side")):
        yield at_most(f"{gate} fails, of 40 identical pairs",
                      times(40, lambda: gate_fails(folder, program, 100, runs)), 2)
        yield at_least(f"{gate} catches 20% more work, of 20 pairs",
                       times(20, lambda: gate_fails(folder, program, 120, runs)), 18)


def bench_gate_python(folder):
    yield from gate_rows(folder, "Python", PYTHON)


def bench_gate_qsort(folder):
    program = folder / "fixed_work"
    run(["gcc", "-O2", "-g", "-o", program, ROOT / "bench/programs/fixed_work.c"])
    yield from gate_rows(folder, "qsort", [program])

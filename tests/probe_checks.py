"""Known answers for tests/probes/programs/calls.c, shared by the tests on this kernel and under QEMU."""
import time

CALLS = "tests/probes/programs/calls.c"
THROWS = "tests/probes/programs/throws.cc"
THREADS = 4
NAP_MS = 20
SHAPES = ["leaf", "empty", "descend", "is_*", "count_down"]


def probes(binary, *patterns):
    return [word for pattern in patterns for word in ("--probe", f"{binary}:{pattern}")]


def work(server):
    server.stdin.write(b".")
    assert server.stdout.read(1) == b"."


def start_recording(culprit, server, trace, *options):
    recorder = culprit.start("record", "-o", trace, "--pid", server.pid, *options)
    path = culprit.folder / trace
    while recorder.poll() is None and not (path.exists() and path.stat().st_size):
        time.sleep(0.02)
    return recorder


def endings(culprit, trace):
    rows = culprit.sql(trace, "select function, ended, count(*) as calls from calls group by 1, 2")
    return {(row["function"], row["ended"]): row["calls"] for row in rows}


def check_shapes(culprit, trace, count):
    """`count` is even, and more than the 64 calls that a uretprobe can nest."""
    each = dict.fromkeys(["leaf", "empty", "descend", "count_down"], count)
    each.update(is_even=count // 2 + 1, is_odd=count // 2)
    assert endings(culprit, trace) == {(name, "return"): calls * THREADS for name, calls in each.items()}
    # Exclusive times add up to the outermost call's, under recursion and in a chain of tail calls.
    for names in ("'descend'", "'is_even', 'is_odd'"):
        threads = culprit.sql(trace, "select abs(sum(exclusive_ms) - max(duration_ms)) as gap from calls "
                                     f"where function in ({names}) group by tid")
        assert [row["gap"] < 1e-3 for row in threads] == [True] * THREADS


def check_throws(culprit, trace):
    assert endings(culprit, trace) == {
        ("shop::attempt", "return"): 30, ("shop::sell", "return"): 20, ("shop::sell", "unwound"): 10,
        ("shop::check", "return"): 20, ("shop::check", "unwound"): 10}
    assert culprit.sql(trace, "select min(duration_ms) as least from calls")[0]["least"] >= 1


def check_markers(culprit, trace):
    rows = culprit.sql(trace, "select provider, name, fields, stack from events order by time_ms")
    assert [(row["provider"], row["name"]) for row in rows] == [("shop", "sale")] * 3 + [("shop", "closed")]
    assert all(row["stack"].endswith("calls!main;calls!markers") for row in rows)
    arguments = culprit.sql(trace, "select fields ->> 'arg0' as a, fields ->> 'arg1' as b, fields ->> 'arg2' as c "
                                   "from events where name = 'sale' order by time_ms")
    assert [tuple(row.values()) for row in arguments] == [(0, 0, "tea"), (1, -1, "tea"), (2, -2, "tea")]

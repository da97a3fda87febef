"""Spans: their latency, what happened during the slowest, and --span."""
import pytest

POOL = {"thread": "pool", "tid": 12}
ELSEWHERE = {"process": "other", "pid": 20, "tid": 21}


@pytest.fixture
def trace(write_trace):
    """Checkout 7 takes 100 ms: it works for 10, then waits while the pool works on it for 30."""
    def samples(start, count, stack, owner):
        return [{"time_ms": start + i, "weight_ms": 1, "stack": stack, **owner} for i in range(count)]

    return write_trace(
        events=[{"time_ms": 100, "duration_ms": 100, "name": "checkout", "request": 7},
                {"time_ms": 150, "duration_ms": 30, "name": "query", "request": 7, **POOL},
                {"time_ms": 120, "duration_ms": 20, "name": "query", "request": 8, **POOL},
                {"time_ms": 100, "duration_ms": 9, "name": "query", "request": 7, **ELSEWHERE},
                {"time_ms": 5, "name": "an instant"},
                *({"time_ms": 300 + 20 * i, "duration_ms": i, "name": "checkout"} for i in range(1, 11))],
        cpu=samples(95, 15, "a!main;a!price", {}) + samples(150, 30, "a!pool;a!sort", POOL) +
        samples(120, 20, "a!pool;a!not_ours", POOL) + samples(100, 9, "b!not_ours", ELSEWHERE),
        waits=[{"time_ms": 110, "wait_ms": 150, "reason": "lock",
                "stack": "a!main;a!join;/lib/libc.so.6!x;/lib/libc.so.6!futex;vmlinux!s"}])


def test_each_name_has_its_count_and_percentiles(culprit, trace):
    checkout, query = culprit.rows("requests", trace)
    assert [checkout[key] for key in ("name", "count", "total_ms", "p50_ms", "p90_ms", "p95_ms", "max_ms")] == \
        ["checkout", 11, 155, 6, 10, 55, 100]
    assert query["count"] == 3
    assert [row["count"] for row in culprit.rows("requests", trace, "--span", "query", "--process", "app")] == [2]


def test_the_slowest_is_followed_across_threads(culprit, trace):
    slowest = culprit.json("requests", trace, "--slowest", 1)["slowest"][0]
    assert [slowest[key] for key in ("start_ms", "duration_ms", "request", "cpu_ms", "wait_ms")] == \
        [100, 100, 7, 40, 90]
    assert [(row["state"], row["ms"], row["tid"], row["stack"].split(";")[1]) for row in slowest["stacks"]] == \
        [("wait", 90, 11, "a!join"), ("cpu", 30, 12, "a!sort"), ("cpu", 10, 11, "a!price")]
    assert "90 lock 11 libc.so.6!futex ← … ← a!join ← a!main" in " ".join(culprit("requests", trace).stdout.split())


def test_a_thread_that_hands_a_request_on_is_not_blamed_for_the_next(culprit, write_trace):
    trace = write_trace(
        events=[{"time_ms": 0, "duration_ms": 50, "name": "order", "request": 1},
                {"time_ms": 10, "duration_ms": 2, "name": "order", "request": 2},
                {"time_ms": 5, "duration_ms": 45, "name": "price", "request": 1, **POOL}],
        cpu=[{"time_ms": time, "weight_ms": 1, "stack": stack, **owner} for time, stack, owner in
             [(1, "a!accept", {}), (8, "a!tidy", {}), (11, "a!next", {}), (30, "a!idle", {}), (20, "a!price", POOL)]])
    order, price = culprit.json("requests", trace, "--slowest", 1)["slowest"]
    assert sorted(row["stack"] for row in order["stacks"]) == ["a!accept", "a!price", "a!tidy"]
    assert [row["stack"] for row in price["stacks"]] == ["a!price"]


def test_a_stack_view_can_be_limited_to_a_span(culprit, trace):
    rows = culprit.rows("top", trace, "--of", "wall", "--span", "Checkout")
    assert {row["name"]: row["exc"] for row in rows if row["exc"]} == {"vmlinux!s": 90, "a!sort": 30, "a!price": 10}


def test_an_unknown_span_lists_the_known_ones(culprit, trace, write_costs):
    assert "the trace has checkout, query" in culprit.error("requests", trace, "--span", "pay")
    assert "--provider" in culprit.error("requests", write_costs("plain", {"a!f": 1}))


def test_a_request_id_has_64_bits_and_no_sign(culprit, write_trace):
    ids = [7, 2**63 + 1, 10**19, 2**64 - 1]
    trace = write_trace(events=[{"time_ms": i, "duration_ms": 9 - i, "name": "checkout", "request": (id + 2**63) % 2**64
                                 - 2**63} for i, id in enumerate(ids)])

    def listed(*options):
        return [row["request"] for row in culprit.rows("table", trace, "events", *options)]

    assert [row["request"] for row in culprit.json("requests", trace, "--slowest", 4)["slowest"]] == ids
    assert f"(request {ids[1]})" in culprit("requests", trace).stdout
    assert listed("--rows", "--sort", "request") == sorted(listed("--by", "request")) == ids
    assert listed("--rows", "--where", f"request = {ids[1]}") == [ids[1]]
    assert listed("--rows", "--where", f"request > {ids[1]}") == ids[2:]
    assert [row["request"] for row in culprit.sql(trace, "select request from events order by time_ms")] == ids
    assert culprit.sql(trace, f"select request from events where request = {ids[2]:#x}") == [{"request": ids[2]}]
    extremes = culprit("table", trace, "events", "--by", "name", "--columns", "min(request),max(request)",
                       "--format", "csv")
    assert f"checkout,7,{ids[-1]}" in extremes.stdout

"""Graphs, lanes and markers, against the shop's planted answers and against SQL."""
import random
import shutil
import subprocess

import pytest
from pytest import approx

MB = 1 << 20
PRECISION = 1e-4  # values have five digits


def series(culprit, *arguments):
    return {row["name"]: row for row in culprit.rows("timeline", *arguments)}


def test_the_spike_is_three_cpus_for_a_second(culprit, shop):
    graph = series(culprit, shop, "--buckets", 10, "--where", "function = compile_pattern")
    assert list(graph) == ["shop (4100)"]
    assert graph["shop (4100)"]["values"] == [0] * 6 + [300] + [0] * 3
    assert graph["shop (4100)"]["total"] == approx(3000)


@pytest.mark.parametrize("graph, table, begin, end, height, scale", [
    ("cpu", "cpu", "time_ms", "time_ms + weight_ms", "1", 100),
    ("waits", "waits", "time_ms", "time_ms + wait_ms", "1", 1),
    ("waits.ready_ms", "waits", "time_ms + wait_ms - ready_ms", "time_ms + wait_ms", "1", 1),
    ("heap", "heap", "time_ms", "coalesce(freed_ms, 1e9)", "bytes", 1),
])
def test_every_bucket_has_the_mean_of_what_overlaps_it(culprit, shop, graph, table, begin, end, height, scale):
    rows = culprit.sql(shop, f"select {begin} as first, {end} as last, {height} as height from {table}")
    chance = random.Random(graph)
    for length in [0.7, 45, 9000]:
        start, buckets = round(chance.uniform(0, 10000 - length), 3), chance.randrange(1, 24)
        width = length / buckets
        expected = [sum(row["height"] * max(0, min(row["last"], left + width) - max(row["first"], left))
                        for row in rows) * scale / width for left in (start + i * width for i in range(buckets))]
        drawn = series(culprit, shop, graph, "--by", "none", "--buckets", buckets, "--start", start,
                       "--end", round(start + length, 3))
        assert drawn.get("All", {"values": [0] * buckets})["values"] == approx(expected, rel=PRECISION, abs=1e-5)


def test_bytes_are_drawn_as_a_rate(culprit, shop):
    halves = culprit.sql(shop, "select sum(bytes) as bytes from disk group by time_ms >= 5000 order by time_ms")
    [drawn] = series(culprit, shop, "disk.bytes", "--buckets", 2).values()
    assert drawn["values"] == approx([half["bytes"] / 5 for half in halves], rel=PRECISION)
    assert drawn["total"] == sum(half["bytes"] for half in halves)


def test_readings_are_levels_that_reach_the_edges_of_a_zoom(culprit, shop):
    [memory] = series(culprit, shop, "counters", "--start", 300, "--end", 700, "--buckets", 4).values()
    assert memory["values"] == [approx(101 * MB, rel=PRECISION), None, approx(102 * MB, rel=PRECISION),
                                approx(103 * MB, rel=PRECISION)]
    frequency = series(culprit, shop, "power.frequency", "--start", "5s", "--end", "7s", "--buckets", 3)
    assert frequency["CPU 2"]["values"] == [2000, 2500, 3000]


def test_smaller_series_are_added_up_as_others(culprit, build):
    subprocess.run([build / "tests/generate_trace", culprit.folder / "many.culprit", "60000", "500", "5", "900"],
                   check=True)
    threads = culprit.sql("many.culprit", "select tid, sum(weight_ms) as ms from cpu group by 1 order by 2 desc, 1")
    for buckets in [10, 4096]:  # with the second, there are too many series to keep in one pass
        rows = culprit.rows("timeline", "many.culprit", "--by", "tid", "--series", 3, "--buckets", buckets)
        assert [row["name"] for row in rows] == [*(str(row["tid"]) for row in threads[:3]),
                                                 f"{len(threads) - 3} others"]
        assert rows[0]["total"] == approx(threads[0]["ms"])
        assert sum(row["total"] for row in rows) == approx(60000)
        for row in rows:
            assert sum(row["values"]) / sum(rows[0]["values"]) == approx(row["total"] / rows[0]["total"], PRECISION)


def test_mistakes_name_the_cure(culprit, shop):
    assert "disk.bytes" in culprit.error("timeline", shop, "dsk", status=2)
    assert "process" in culprit.error("timeline", shop, "--by", "proces", status=2)
    assert "no process" in culprit.error("timeline", shop, "--process", "nginx", status=2)
    assert "empty" in culprit.error("timeline", shop, "--start", "2s", "--end", "1s", status=2)
    assert "--buckets" in culprit.error("timeline", shop, "--buckets", 0, status=2)


def test_a_profile_with_only_totals_is_not_drawn(culprit):
    (culprit.folder / "totals.folded").write_text("main;parse 10\nmain;print 5\n")
    assert "only totals" in culprit.error("timeline", "totals.folded")


def test_every_graph_is_filed_and_can_be_drawn(view, shop):
    analyzer = view(shop)
    graphs = analyzer.rows("graphs")
    categories = {graph["id"]: graph["category"] for graph in graphs}
    assert set(categories.values()) == {"System Activity", "Computation", "Storage", "Memory", "Network", "Power"}
    assert categories["counters.memory.resident"] == "Memory"
    for graph in graphs:
        assert (analyzer.rows("lanes", lanes=graph["lanes"]) if graph["lanes"]
                else analyzer.rows("timeline", graph=graph["id"]))


def test_a_thread_that_only_waits_has_a_lane_with_its_waker(view, shop):
    lanes = {lane["name"]: lane for lane in view(shop).rows("lanes", lanes="threads", start="3100", end="3400")}
    holder, waiter = lanes["refresher (4104)"], lanes["worker-1 (4101)"]
    assert set(holder["busy"]) == {1} and set(waiter["busy"]) == {0}
    assert waiter["intervals"] == [[3000, 3500, 0, "lock", holder["key"], "refresher (4104)", "shop (4100)"]]


def test_lanes_keep_only_intervals_that_can_be_seen(view, shop):
    analyzer = view(shop)
    spans = analyzer.rows("lanes", lanes="spans", buckets="100")
    assert sorted(span[:2] for lane in spans for span in lane["intervals"]) == [[3000, 3500], *[[6000, 7000]] * 3]
    assert [lane["name"] for lane in analyzer.rows("lanes", lanes="cpus")] == [f"CPU {n}" for n in range(4)]
    assert [lane["name"] for lane in analyzer.rows("lanes", lanes="processes", process="900")] == ["postgres (900)"]


def test_markers_have_marks_and_pauses(view, shop):
    analyzer = view(shop)
    assert [list(row.values()) for row in analyzer.rows("markers")] == [
        ["marks", 3000, 3000, "prices changed", 1], ["gc", 3500, 3520, "AllocLarge", 1]]
    assert [row["kind"] for row in analyzer.rows("markers", start="3510")] == ["gc"]


@pytest.mark.parametrize("graph", ["disk.bytes", "waits.ready_ms", "counters.memory.resident"])
def test_a_graph_with_a_dot_in_its_name_needs_no_file_before_it(culprit, shop, graph):
    shutil.copy(shop, culprit.folder)
    assert culprit.rows("timeline", graph) == culprit.rows("timeline", shop, graph)
    assert "cannot open cpu.culprit" in culprit.error("timeline", "cpu.culprit")

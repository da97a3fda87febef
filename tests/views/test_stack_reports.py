"""How the stack views and `info` read: cut-offs, hints, unfolding and the flame graph."""
import shlex
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

SVG = "{http://www.w3.org/2000/svg}"
THREAD = ["Process app (10)", "Thread (11) main"]


@pytest.fixture
def trace(write_costs):
    return write_costs("my trace.culprit", {"a!main;a!parse;a!scan": 50, "a!main;a!parse": 5, "a!main;a!it's": 30,
                                            "a!main;a!it's;/lib/libc.so.6!memcpy": 14, "a!main;a!rare": 1}).name


def names(rows):
    return [row["name"] for row in rows]


def test_top_shows_a_heading_and_functions_only(culprit, trace):
    lines = culprit("top", trace, "--limit", 2).stdout.splitlines()
    assert lines[0] == "CPU time in my trace.culprit: 100 ms (100 samples) over 100 ms"
    assert [line.split() for line in lines[4:6]] == [["50.0", "50", "50.0", "50", "a!scan"],
                                                     ["30.0", "30", "44.0", "44", "a!it's"]]
    assert lines[6].startswith("(4 more")


def test_a_hint_runs_as_printed_and_keeps_the_options(culprit, trace):
    hint = next(line for line in culprit("top", trace, "--exclude", "parse").stdout.splitlines() if "callers" in line)
    answer = culprit.json(*shlex.split(hint.split(" culprit ")[1]))
    assert (answer["total"], answer["rows"][0]["name"]) == (45, "a!it's")


def test_a_tree_draws_its_branches(culprit, trace):
    lines = culprit("callees", trace, "--focus", "main").stdout.splitlines()
    start = lines[3].index("Name")
    assert [line[start:] for line in lines[4:10]] == [
        "a!main", "├─ a!parse", "│   a!scan", "├─ a!it's", "│   libc.so.6!memcpy", "└─ a!rare"]


@pytest.mark.parametrize("command", ["tree", "hotpath"])
def test_a_deep_stack_is_shortened_in_the_middle(culprit, write_costs, command):
    trace = write_costs("deep", {";".join(f"a!f{i}" for i in range(300)): 5})
    text = culprit(command, trace).stdout
    assert "… 294 more frames" in text and "a!f299" in text and len(text.splitlines()) < 20
    assert culprit(command, trace, "--limit", 0).stdout.count("a!f") >= 300


def test_a_wide_tree_keeps_its_largest_branches(culprit, write_costs):
    trace = write_costs("wide", {"a!main;a!big": 300, "a!late": 100, **{f"a!main;a!f{i}": 5 for i in range(80)}})
    text = culprit("tree", trace).stdout
    assert "a!late" in text and "a!f1" not in text and "Branches under 1% are left out" in text
    assert names(culprit.rows("tree", trace, "--limit", 6)) == ["ROOT", *THREAD, "a!main", "a!big", "a!late"]


def test_a_tree_unfolds_one_node_at_a_time(culprit, trace):
    path = [word for name in [*THREAD, "a!main"] for word in ("--path", name)]
    rows = culprit.rows("tree", trace, *path, "--depth", 1, "--min-percent", 2)
    assert [(row["name"], row["inc"], row["exc"], row["has_children"]) for row in rows[3:]] == [
        ("a!main", 100, 0, True), ("a!parse", 55, 5, True), ("a!it's", 44, 30, True)]
    assert "no 'x' under 'ROOT'" in culprit.error("tree", trace, "--path", "x")


def test_the_hot_path_ends_where_the_time_is_spent(culprit, trace):
    assert names(culprit.rows("hotpath", trace)) == ["ROOT", *THREAD, "a!main", "a!parse", "a!scan"]
    assert names(culprit.rows("hotpath", trace, "--exclude", "parse"))[-1] == "a!it's"


def test_a_limit_keeps_the_focus_and_both_sides(culprit, write_costs):
    trace = write_costs("in", {f"a!caller{i};a!mid;a!callee{i}": i for i in range(1, 6)})
    assert names(culprit.rows("caller-callee", trace, "--focus", "mid", "--limit", 3)) == \
        ["a!caller5", "a!mid", "a!callee5"]


def frames_of(svg):
    frames = [element for element in ElementTree.fromstring(svg).iter(f"{SVG}svg") if element.get("data-depth")]
    return {frame.find(f"{SVG}title").text.rsplit("\n", 1)[0]: frame for frame in frames}


def hue_of(frame):
    return int(frame.find(f"{SVG}rect").get("fill").removeprefix("hsl(").split(",")[0])


def test_flame_frames_are_as_wide_as_their_cost_and_coloured_by_kind(culprit, trace):
    frames = frames_of(culprit("flame", trace).stdout)
    assert [(frames[name].get("x"), frames[name].get("width")) for name in ("a!parse", "a!it's")] == \
        [("0.0000%", "55.0000%"), ("55.0000%", "44.0000%")]
    assert hue_of(frames["a!parse"]) == hue_of(frames["a!scan"]) < 60 < 170 < hue_of(frames["libc.so.6!memcpy"])
    assert int(frames["a!scan"].get("y")) < int(frames["ROOT"].get("y"))


def test_flame_rows_are_pruned(culprit, trace):
    rows = culprit.rows("flame", trace, "--min-percent", 10, "--focus", "it's")
    assert [(row["depth"], row["inc"], row["module"], row["kind"]) for row in rows] == \
        [(0, 44, "a", "app"), (1, 14, "libc.so.6", "system")]


def test_names_stay_text_in_a_flame_graph(culprit, write_costs):
    name = 'a!</title><script>alert("x")</script>]]>&amp 注文'
    svg = culprit("flame", write_costs("<b>.culprit", {name: 1})).stdout
    assert name in frames_of(svg)
    assert len(list(ElementTree.fromstring(svg).iter(f"{SVG}script"))) == 1


def test_info_gives_each_process_its_user_and_kernel_time(culprit, write_trace):
    other = {"process": "db", "pid": 20, "tid": 21}
    trace = write_trace(cpu=[{"time_ms": 0, "weight_ms": 3, "mode": "user"},
                             {"time_ms": 3, "weight_ms": 1, "mode": "kernel"},
                             {"time_ms": 4, "weight_ms": 6, "mode": "user", **other}])
    info = culprit.json("info", trace)
    assert (info["format"], info["duration_ms"], info["lost_events"], info["truncated"]) == ("culprit", 10, 0, False)
    assert (info["tables"]["cpu"], info["warnings"]) == (3, [])
    assert [(row["process"], row["pid"], row["user_ms"], row["kernel_ms"]) for row in info["processes"]] == \
        [("db", 20, 6, 0), ("app", 10, 3, 1)]


def test_a_busy_machine_is_all_used_and_a_cut_file_says_so(culprit, build):
    path = culprit.folder / "busy"
    subprocess.run([build / "tests/generate_trace", path, "8000", "50", "5", "100"], check=True)
    assert sum(row["machine_percent"] for row in culprit.json("info", path)["processes"]) == pytest.approx(100, abs=1)
    assert culprit.json("top", path, "--host", "GENERATED")["total"] == 8000
    assert "which has generated" in culprit.error("top", path, "--host", "other")

    path.write_bytes(path.read_bytes()[:-1])
    assert culprit.json("info", path)["truncated"]
    assert "truncated" in culprit("tree", path).stderr


@pytest.mark.parametrize("command", ["top", "hotpath"])
@pytest.mark.parametrize("leaf, options, is_suggested", [
    ("app!parse@7", [], True), ("app!parse", [], False), ("app!parse@7", ["--group", "parse->PARSING"], False)])
def test_source_is_suggested_only_where_it_works(culprit, write_costs, command, leaf, options, is_suggested):
    trace = write_costs("in", {f"app!main@3;{leaf}": 5})
    assert ("culprit source" in culprit(command, trace, *options).stdout) == is_suggested
    assert (culprit("source", trace, "--focus", "pars", *options, status=None).returncode == 0) == is_suggested

"""Comparing runs, the gate, and saved baselines."""
import json
import random
import xml.etree.ElementTree as ElementTree

import pytest

FAILED = 3


def by_name(answer):
    return {row["name"]: row for row in answer["rows"]}


def runs(write_costs, folder, totals):
    return [write_costs(f"{folder}/{i}", {"a!main;a!f": total}) for i, total in enumerate(totals)][0].parent


@pytest.fixture
def before(write_costs):
    return write_costs("before", {"a!main;a!parse": 1000, "a!main;a!steady": 2000, "a!main;a!jitter": 100})


@pytest.fixture
def after(write_costs):
    return write_costs("after", {"a!main;a!parse": 1500, "a!main;a!steady": 2000, "a!main;a!jitter": 110}, pid=99)


def test_changes_are_absolute_ranked_and_told_from_noise(culprit, before, after):
    answer = culprit.json("diff", before, after)
    assert (answer["total"], answer["unit"], answer["significant"]) == (510, "ms", True)
    assert [(row["name"], row["exc"], row["inc"], row["verdict"]) for row in answer["rows"]] == [
        ("a!parse", 500, 500, "grew"), ("a!jitter", 10, 10, "noise"), ("a!main", 0, 510, "same"),
        ("a!steady", 0, 0, "same")]
    assert "| 500 | 50.0 | grew |" in culprit("diff", before, after, "--format", "markdown").stdout


def test_frames_match_across_rebuilds(culprit, write_costs):
    old = write_costs("old", {"/b1/app-1.0!main;/b1/app-1.0!f.isra.0": 50, "/b1/app-1.0!main;/lib/libz.so!+0x10": 9},
                      process="app-1.0")
    new = write_costs("new", {"/b2/app-1.1!main;/b2/app-1.1!f.part.2": 50, "/b2/app-1.1!main;/lib/libz.so!+0x80": 9},
                      process="app-1.1", pid=5, tid=6, thread="renamed")
    assert {row["name"]: row["inc"] for row in culprit.rows("diff", old, new)} == \
        {"app-1.1!main": 0, "app-1.1!f": 0, "libz.so!?": 0}
    svg = ElementTree.fromstring(culprit("diff", old, new, "--format", "svg").stdout)
    assert [title.text.split("\n") for title in svg.findall(".//{*}title")][1:4] == [
        ["Process app-1.1", "59.0 ms before, 59.0 ms after"], ["app-1.1!main", "59.0 ms before, 59.0 ms after"],
        ["app-1.1!f", "50.0 ms before, 50.0 ms after"]]


def test_unrelated_modules_are_not_paired(culprit, write_costs):
    rows = culprit.rows("diff", write_costs("old", {"a!main;libx!f": 90}), write_costs("new", {"a!main;liby!g": 80}))
    assert [(row["name"], row["verdict"]) for row in rows[:2]] == [("libx!f", "gone"), ("liby!g", "new")]


@pytest.mark.parametrize("function, samples", [("<module>", 90), ("_init", 1)])
def test_a_name_that_any_module_has_pairs_none(culprit, write_costs, function, samples):
    old, new = (write_costs(name, {"a!main": 100, f"a!main;{name}!{function}": samples}) for name in ("one", "two"))
    assert "earlier build" not in culprit("diff", old, new).stdout


@pytest.mark.parametrize("options, status", [
    (["--fail-above", "10%"], FAILED),
    (["--fail-above", "20%"], 0),
    (["--fail-above", "20%", "--focus", "parse"], FAILED),
    (["--fail-above", "0", "--focus", "steady"], 0),
    (["--fail-above", "5%", "--focus", "jitter"], 0),
    (["--fail-above", "10%", "--per", "second"], 0),
    (["--fail-above", "10%", "--focus", "absent"], 1),
    (["--fail-above", "10%", "--include", "absent"], 1),
    (["--fail-above", "much"], 2),
    (["--percentile", "95"], 2),
])
def test_the_gate_needs_growth_past_both_the_limit_and_the_noise(culprit, before, after, options, status):
    culprit("diff", before, after, *options, status=status)


def test_getting_faster_passes_and_a_failure_is_explained_in_any_format(culprit, before, after):
    assert "Passed" in culprit("diff", after, before, "--fail-above", "1%").stdout
    done = culprit("diff", before, after, "--fail-above", "10%", "--format", "json", status=FAILED)
    assert json.loads(done.stdout)["gate"]["failed"] and "+16.5%" in done.stderr


def test_scatter_between_runs_counts_as_noise(culprit, write_costs):
    calm, wild = runs(write_costs, "calm", [990, 1000, 1010]), runs(write_costs, "wild", [700, 1000, 1300])
    slower = runs(write_costs, "slower", [1190, 1200, 1210])
    culprit("diff", calm, slower, "--fail-above", "10%", status=FAILED)
    done = culprit("diff", wild, slower, "--fail-above", "10%", "--format", "json")
    # Student's t for 4 degrees of freedom, times the standard error from the pooled variance.
    assert json.loads(done.stdout)["noise"] == pytest.approx(2.776 * ((300**2 + 10**2) / 2 * 2 / 3) ** 0.5)
    assert "cannot be seen" in done.stderr
    listed = culprit.json("diff", "--before", calm / "0", "--before", calm / "2", slower / "1")
    assert (listed["runs_before"], listed["runs_after"], listed["total"]) == (2, 1, 200)


def test_sampling_noise_is_rarely_taken_for_a_change(culprit):
    rng = random.Random(1)
    functions = range(200)
    for name in ("a", "b"):
        samples = rng.choices(functions, k=20000)
        (culprit.folder / name).write_text("".join(f"main;f{i} {samples.count(i)}\n" for i in functions))
    assert sum(row["significant"] for row in culprit.rows("diff", "a", "b")) <= 6


def test_counted_events_have_no_sampling_noise(culprit, write_trace):
    old, new = (write_trace(str(size), heap=[{"time_ms": 0, "bytes": size, "stack": "a!f"}]) for size in (100, 120))
    assert culprit.json("diff", old, new, "--of", "heap", "--fail-above", "10%", status=FAILED)["unit"] == "bytes"


def served(write_trace, name, lengths):
    return write_trace(name, events=[{"time_ms": 100 * i, "duration_ms": ms, "name": "get"}
                                     for i, ms in enumerate(lengths)],
                       cpu=[{"time_ms": 100 * i, "weight_ms": 2, "stack": "a!f"} for i in range(len(lengths))])


def test_runs_of_different_size_compare_per_span(culprit, write_trace):
    small, large = served(write_trace, "small", [5] * 100), served(write_trace, "large", [5] * 300)
    answer = culprit.json("diff", small, large, "--per", "get", "--fail-above", "1%")
    assert (answer["before"], answer["after"]) == (2, 2)
    assert "no spans named 'put'" in culprit.error("diff", small, large, "--per", "put")


def test_the_gate_watches_a_percentile_also_in_a_saved_baseline(culprit, write_trace):
    old, new = served(write_trace, "old", [10] * 180 + [20] * 20), served(write_trace, "new", [10] * 180 + [40] * 20)
    culprit("baseline", old, "--span", "get", "-o", "saved.json")
    for earlier in (old, "saved.json"):
        culprit("diff", earlier, new, "--span", "get", "--percentile", 50, "--fail-above", "10%")
        gate = culprit.json("diff", earlier, new, "--span", "get", "--percentile", "p99", "--fail-above", "10%",
                            status=FAILED)["gate"]
        assert (gate["what"], gate["before"], gate["after"]) == ("p99 of get", 20, 40)


def test_a_saved_baseline_gives_the_answers_of_its_traces(culprit, before, after):
    culprit("baseline", before, before, "-o", "saved.json")
    saved = culprit.folder / "saved.json"
    expected = culprit.json("diff", "--before", before, "--before", before, after)
    assert culprit.json("diff", saved, after) == expected
    reordered = json.dumps(dict(reversed(json.loads(saved.read_text()).items())), indent=1)
    saved.write_text(reordered, encoding="utf-8-sig", newline="\r\n")
    assert culprit.json("diff", saved, after) == expected
    assert "saved with no options" in culprit.error("diff", saved, after, "--process", "app", status=2)
    assert "no stacks" in culprit.error("diff", saved, after, "-o", "out.svg", status=2)
    saved.write_bytes(saved.read_bytes()[:-4])
    assert "save the baseline again" in culprit.error("diff", saved, after)


def test_what_a_baseline_leaves_out_is_not_taken_for_new(culprit):
    (culprit.folder / "run").write_text("main;big 1000000\nmain;tiny 500\n")
    assert "tiny" not in culprit("baseline", "run").stdout
    culprit("baseline", "run", "-o", "saved.json")
    assert by_name(culprit.json("diff", "saved.json", "run"))["tiny"]["verdict"] == "noise"


def test_a_count_is_of_samples_where_a_file_has_added_them_up(culprit, write_costs):
    trace = write_costs("in", {"a!main;a!f": 30, "a!main": 10})
    culprit("export", trace, "-o", "once.pb.gz")
    culprit("export", "once.pb.gz", "-o", "twice.pb.gz")
    culprit("export", "once.pb.gz", "-o", "kept.culprit")
    culprit("export", "once.pb.gz", "-o", "counts.folded", "--weight", "count")
    for name in ("once.pb.gz", "twice.pb.gz", "kept.culprit", "counts.folded"):
        top = culprit.json("top", name, "--weight", "count")
        assert (top["total"], top["unit"]) == (40, "samples")
        culprit("diff", name, trace, "--weight", "count", "--fail-above", "5%")
    culprit("merge", trace, "once.pb.gz", "-o", "both.culprit")
    assert culprit.json("top", "both.culprit", "--weight", "count")["total"] == 80


def test_the_gate_counts_the_numbers_of_folded_files(culprit):
    (culprit.folder / "old").write_text("main;f 100\n")
    (culprit.folder / "new").write_text("main;f 900\n")
    culprit("diff", "old", "new", "--weight", "count", "--fail-above", "10%", status=FAILED)


@pytest.fixture
def mostly_idle(write_trace):
    return write_trace(cpu=[{"time_ms": 999 * i, "weight_ms": 1, "stack": f"a!f{i}"} for i in range(2)])


def test_per_second_needs_a_true_duration(culprit, mostly_idle):
    culprit("export", mostly_idle, "-o", "out.speedscope.json")
    for name in ("out.culprit", "out.pb.gz"):
        culprit("export", "out.speedscope.json", "-o", name)
    for name in ("out.speedscope.json", "out.culprit", "out.pb.gz"):
        assert "does not say how long" in culprit.error("diff", mostly_idle, name, "--per", "second")
        assert " over " not in culprit("top", name).stdout.splitlines()[0]
        assert "duration     unknown" in culprit("info", name).stdout
        assert culprit.json("info", name)["duration_ms"] is None
        assert "Duration unknown" in culprit("export", name, "--format", "html", "-o", "-").stdout


def test_a_profile_of_totals_lasts_as_long_as_it_says(culprit, mostly_idle):
    culprit("export", mostly_idle, "-o", "out.pb.gz")
    assert culprit("top", "out.pb.gz").stdout.splitlines()[0].endswith("over 1.00 s")
    culprit("diff", mostly_idle, "out.pb.gz", "--per", "second", "--fail-above", "1%")

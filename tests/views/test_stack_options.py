"""What the options of the stack views select, and what is said when they select nothing."""
import csv
import re
from collections import Counter

import pytest

OTHER = {"process": "Server.exe", "pid": 20, "thread": "pool", "tid": 21}


def costs(culprit, *arguments, field="exc"):
    return {row["name"]: row[field] for row in culprit.rows("top", *arguments) if row[field]}


@pytest.fixture
def two_processes(write_trace):
    return write_trace(cpu=[{"time_ms": 0, "weight_ms": 3, "stack": "app!main;app!parse"},
                            {"time_ms": 5, "weight_ms": 2, "stack": "app!main;app!parse_all"},
                            {"time_ms": 9, "weight_ms": 1, "stack": "server!serve", **OTHER}])


@pytest.mark.parametrize("option", [("--process", "server"), ("--process", "SERVER.EXE"), ("--process", 20),
                                    ("--thread", "Pool"), ("--thread", 21), ("--start", "0.008s"),
                                    ("--where", "weight_ms < 2"), ("--search", "POOL"),
                                    ("--where", "time_ms > 1", "--where", "function != parse_all")])
def test_a_filter_selects_its_rows(culprit, two_processes, option):
    assert costs(culprit, two_processes, *option) == {"server!serve": 1}


@pytest.mark.parametrize("where, passes", [
    ("tid = 3 and function != f1", lambda row: row["tid"] == 3 and row["stack"] != "app!f1"),
    ("time_ms between 70s and 140s", lambda row: 70_000 <= row["time_ms"] <= 140_000),
])
def test_where_selects_its_rows_among_many_chunks(culprit, write_trace, where, passes):
    rows = [{"time_ms": i, "weight_ms": 1 + i % 3, "tid": 1 + i % 5, "stack": f"app!f{i % 7}"} for i in range(150_000)]
    trace = write_trace(cpu=rows)
    expected = Counter()
    for row in filter(passes, rows):
        expected[row["stack"]] += row["weight_ms"]
    assert costs(culprit, trace, "--where", where) == expected


def test_process_selects_among_imported_frames(culprit):
    (culprit.folder / "in").write_text("Process64 Web App (7);Thread (8);f 3\nProcess db (9);Thread (10) io;g 4\n")
    assert costs(culprit, "in", "--process", "web app") == costs(culprit, "in", "--thread", 8) == {"f": 3}
    assert costs(culprit, "in", "--process", 9) == costs(culprit, "in", "--thread", "io") == {"g": 4}


@pytest.mark.parametrize("options, status, message", [
    (["--process", "nginx"], 1, "matches no process in the trace, which has app, Server.exe"),
    (["--of", "heap"], 1, "record with --profile heap"),
    (["--of", "wall"], 1, "record with --profile cpu,waits"),
    (["--span", "checkout"], 1, "no spans"),
    (["--weight", "mode"], 2, "weight_ms, cpu, count"),
    (["--preset", "mine"], 2, "just-my-app"),
    (["--end", "soon"], 2, "--end"),
    (["--group", "ab{c->x"], 2, "never closed"),
    (["--fold", "@a)b"], 2, "--fold: bad pattern"),
    (["--include", "main;nothing"], 0, "'nothing'. In --include, ';' means AND; for OR write 'main|nothing'"),
    (["--include", "parse;serve"], 0, "no stack matches all of --include 'parse' 'serve'"),
    (["--include", "parse", "--fold", "parse"], 0, "folded away"),
    (["--exclude", "absent;Process"], 0, "left out by --exclude 'Process'"),
    (["--process", "app", "--thread", "pool"], 0, "no samples of --thread 'pool'"),
    (["--where", "size > 1"], 2, "--where: cpu has no column 'size'"),
    (["--where", "pid = 5"], 0, "no samples among the rows that match --where"),
    (["--where", "pid = 20", "--process", "app"], 0, "no samples of --process 'app'"),
    (["--search", "absent"], 0, "no samples among the rows that match --search"),
    (["--start", "1s"], 0, "no samples between --start 1"),
])
def test_the_option_at_fault_is_named(culprit, two_processes, options, status, message):
    assert message in culprit("top", two_processes, *options, status=status).stderr


def test_a_trace_with_no_samples_fails(culprit, write_trace):
    assert "no samples" in culprit.error("top", write_trace(cpu=[]))


def test_a_pattern_that_backtracks_is_stopped(culprit, write_costs):
    trace = write_costs("in", {"a" * 60 + "!b": 1})
    assert "backtracks" in culprit.error("top", trace, "--fold", "@^(a|aa)+$", status=2)


def test_focus_takes_a_function_or_a_unique_part(culprit, two_processes):
    def focus(name):
        return culprit.rows("callers", two_processes, "--focus", name)[0]["name"]

    assert (focus("parse"), focus("_ALL"), focus("app!main")) == ("app!parse", "app!parse_all", "app!main")
    assert culprit.error("callers", two_processes, "--focus", "pars").split()[-2:] == ["app!parse", "app!parse_all"]
    assert "did you mean 'main'" in culprit.error("callees", two_processes, "--focus", "maim")
    assert "--focus" in culprit.error("callers", two_processes, status=2)


def test_sums_are_exact_past_32_bits(culprit, write_trace):
    trace = write_trace(network=[{"time_ms": i, "bytes": size, "stack": "a!f"} for i, size in enumerate([2**40, 1, 1])])
    assert costs(culprit, trace) == {"a!f": 2**40 + 2}
    assert costs(culprit, trace, "--weight", "count") == {"a!f": 3}


def test_wall_time_is_cpu_plus_waits(culprit, write_trace):
    trace = write_trace(cpu=[{"time_ms": 0, "weight_ms": 10, "stack": "a!work"}],
                        waits=[{"time_ms": 10, "wait_ms": 90, "ready_ms": 4, "stack": "a!sleep"}])
    assert costs(culprit, trace, "--of", "wall") == {"a!work": 10, "a!sleep": 90}
    assert costs(culprit, trace, "--of", "wall", "--start", 5, "--end", 20) == \
        pytest.approx({"a!work": 5, "a!sleep": 10}, abs=0.001)
    assert costs(culprit, trace, "--of", "waits", "--weight", "ready_ms") == {"a!sleep": 4}


@pytest.mark.parametrize("options, expected", [
    ([], {"a!leak": 1}),
    (["--end", 4], {"a!leak": 1, "a!brief": 10, "a!long": 100}),
    (["--end", 6], {"a!leak": 1, "a!long": 100}),
    (["--start", 2, "--end", 6], {"a!long": 100}),
    (["--allocated"], {"a!leak": 1, "a!brief": 10, "a!long": 100}),
])
def test_heap_shows_what_is_held_at_the_end_of_the_range(culprit, write_trace, options, expected):
    trace = write_trace(heap=[{"time_ms": 1, "bytes": 1, "stack": "a!leak"},
                              {"time_ms": 2, "bytes": 10, "freed_ms": 5, "stack": "a!brief"},
                              {"time_ms": 3, "bytes": 100, "freed_ms": 50, "stack": "a!long"}])
    assert costs(culprit, trace, "--of", "heap", *options) == expected


def test_many_files_add_up_and_an_empty_one_is_passed_over(culprit, write_costs, write_trace):
    files = [write_costs(f"{i}.culprit", {"a!main;a!f": i, "a!main": 1}, pid=i) for i in range(1, 8)]
    done = culprit("top", write_trace("idle", cpu=[]), *files)
    assert "idle: the trace is empty" in done.stderr
    assert costs(culprit, *files) == {"a!f": 28, "a!main": 7}
    assert culprit.rows("top", *files)[0]["when"] is None
    assert culprit.rows("top", *files, "--when")[0]["when"].startswith("*")
    assert "absent" in culprit.error("top", *files[:3], "absent", *files[3:])


def test_missing_symbols_are_reported_with_their_share(culprit, write_costs):
    trace = write_costs("in", {"/lib/libc.so.6!+0x10;/opt/app!?;/lib/libm.so.6!sin": 3, "/lib/libc.so.6!+0x10;b!f": 1})
    warning, = culprit.json("top", trace)["warnings"]
    assert warning.startswith("app lacks symbols for 75%") and "the tool that wrote it" in warning


@pytest.mark.parametrize("preset, stack, expected", [
    ("modules", "/usr/lib/libssl-3.so!a;/usr/lib/libssl-3.so!b;C:\\x y\\ntdll!c;/l/libstdc++.so.6!operator/",
     ["module libssl-3.so", "module ntdll", "module libstdc++.so.6"]),
    ("module-entries", "/a/libz-1.so!a;/a/libz-1.so!b;k!c", ["module libz-1.so <<libz-1.so!a>>", "module k <<k!c>>"]),
    ("just-my-app", "/lib/libc.so.6!start;/usr/bin/shop!main;/opt/libmine.so!f;/usr/lib/libz.so.1!g;vmlinux!h",
     ["OTHER <<libc.so.6!start>>", "shop!main", "libmine.so!f", "OTHER <<libz.so.1!g>>"]),
    ("just-my-app", "C:\\Windows\\System32\\gdi32!a;D:\\shop\\shop!Main;mscorlib.ni!b;clr!c;D:\\shop\\clrutil!d",
     ["OTHER <<gdi32!a>>", "shop!Main", "OTHER <<mscorlib.ni!b>>", "clrutil!d"]),
    ("classes", "/p/a!n::Box<x::y>::get<z::w>(s::t);a!N.List..ctor(S.T);a!plain.part.0;a!f.cold;a!main.(*T).m;"
                "a!(anonymous namespace)::V::operator<;a!std::sort<a::b>",
     ["class a!n::Box<x::y>", "class a!N.List", "a!plain.part.0", "a!f.cold", "class a!main.(*T)",
      "class a!(anonymous namespace)::V", "class a!std"]),
    ("classes", "a!main.G[...];a!main.(*L[...]).Push;a!slices.Sort[go.shape.[]int,go.shape.int];a!main.V[...].Len;"
                "a!main.(*排).m;a!N.List`1[System.__Canon].Add(S.T[]);a!C::operator[](int);a!D::f[abi:cxx11]()",
     ["class a!main", "class a!main.(*L[...])", "class a!slices", "class a!main.V[...]", "class a!main.(*排)",
      "class a!N.List`1[System.__Canon]", "class a!C", "class a!D"]),
    ("ignore-builds", "/x/a!+0x1f;/x/a!f.isra.0.cold;a!g() [clone .part.1];a!m::h::h0123456789abcdef;a!N.coldstart",
     ["a!?", "a!f", "a!g()", "a!m::h", "a!N.coldstart"]),
])
def test_presets_suit_unix_and_windows_names(culprit, write_costs, preset, stack, expected):
    assert culprit.rows("tree", write_costs("in", {stack: 1}), "--preset", preset)[-1]["path"][3:] == expected


@pytest.mark.parametrize("presets, expected", [
    ("no-threads", ["Process my-app (10)"]),
    ("ignore-ids", ["Process my-app", "Thread main"]),
    ("modules,no-threads,ignore-ids", ["Process my-app"]),
])
def test_presets_for_processes_and_threads(culprit, write_costs, presets, expected):
    trace = write_costs("in", {"ThreadStart": 1}, process="my-app")
    assert culprit.rows("tree", trace, "--preset", presets)[-1]["path"] == ["ROOT", *expected, "ThreadStart"]


def exported_total(culprit, *arguments):
    lines = culprit("export", *arguments, "--format", "folded", "-o", "-").stdout.splitlines()
    return sum(float(line.split()[-1]) for line in lines)


@pytest.mark.parametrize("options, total", [([], 101), (["--start", 0], 101), (["--end", 5], 100), (["--start", 5], 1),
                                            (["--process", "app"], 101)])
def test_a_block_from_before_the_trace_counts_as_at_its_start(culprit, write_trace, options, total):
    trace = write_trace(heap=[{"time_ms": -900, "bytes": 100, "stack": "a!old"},
                              {"time_ms": 10, "bytes": 1, "stack": "a!new"}])
    assert culprit.json("top", trace, *options)["total"] == exported_total(culprit, trace, *options) == total
    assert sum(row["bytes"] for row in culprit.rows("table", trace, "heap", *options)) == total


def test_a_table_that_lies_wholly_before_the_trace_is_read(culprit, write_trace):
    assert costs(culprit, write_trace(heap=[{"time_ms": -900, "bytes": 100, "stack": "a!old"}])) == {"a!old": 100}


def test_a_wait_from_before_the_trace_is_cut_at_its_start(culprit, write_trace):
    trace = write_trace(waits=[{"time_ms": -900, "wait_ms": 910, "stack": "a!old"}])
    assert [culprit.json("top", trace)["total"], exported_total(culprit, trace)] == pytest.approx([10, 10], abs=0.001)


def test_a_csv_of_heap_keeps_what_was_freed_and_tells_it_from_what_the_view_counts(culprit, write_trace):
    trace = write_trace(heap=[{"time_ms": 1, "bytes": 1, "stack": "a!leak"},
                              {"time_ms": 2, "bytes": 10, "freed_ms": 5, "stack": "a!brief"},
                              {"time_ms": 3, "bytes": 100, "freed_ms": 50, "stack": "a!long"}])

    def rows(*command):
        return list(csv.DictReader(culprit(*command, "--end", 6, "--format", "csv", "-o", "-").stdout.splitlines()))
    assert [(row["bytes"], row["freed_ms"]) for row in rows("export", trace, "--of", "heap")] == [
        ("1", ""), ("10", "5"), ("100", "")]
    assert [row["bytes"] for row in rows("table", trace, "heap", "--rows")] == ["1", "100"]
    assert "freed allocations too" in culprit("export", "--help").stdout


@pytest.mark.parametrize("weight, total", [("wait_ms", 35), ("ready_ms", 8), ("count", 1)])
def test_an_export_of_a_range_cuts_by_the_weight_that_the_view_does(culprit, write_trace, weight, total):
    trace = write_trace(waits=[{"time_ms": 0, "wait_ms": 90, "ready_ms": 4, "stack": "a!early"},
                               {"time_ms": 5, "wait_ms": 15, "ready_ms": 8, "stack": "a!across", "tid": 12},
                               {"time_ms": 25, "wait_ms": 20, "ready_ms": 10, "stack": "a!late", "tid": 13}])
    options = trace, "--of", "waits", "--weight", weight, "--start", 10, "--end", 30
    assert culprit.json("top", *options)["total"] == pytest.approx(total, abs=0.01)
    assert exported_total(culprit, *options) == total


@pytest.mark.parametrize("ending", ["speedscope.json", "perfView.xml", "pb.gz"])
def test_exported_waits_do_not_come_back_as_cpu_time(culprit, write_trace, ending):
    culprit("export", write_trace(waits=[{"time_ms": 1, "wait_ms": 9, "stack": "a!sleep"}]), "-o", f"out.{ending}")
    assert culprit("top", f"out.{ending}").stdout.startswith("Time in ")
    assert culprit("top", f"out.{ending}", "--weight", "count").stdout.startswith("Samples in ")


@pytest.mark.parametrize("ending", ["speedscope.json", "perfView.xml", "pb.gz"])
def test_nothing_that_is_made_from_exported_waits_calls_them_cpu_time(culprit, write_trace, ending):
    waits = [{"time_ms": 20 * i, "wait_ms": 10, "stack": "a!main;a!sleep"} for i in range(300)]
    culprit("export", write_trace(waits=waits), "-o", trace := f"out.{ending}")
    assert "% of its cost in " in culprit("why", trace).stdout
    assert not re.search("CPU time|of (a|one) CPU", culprit("export", trace, "--format", "html", "-o", "-").stdout)
    culprit("export", trace, "-o", "again.pb.gz")
    culprit("merge", write_trace(cpu=[{"time_ms": 1, "weight_ms": 1, "stack": "a!run"}]), trace, "-o", "both.culprit")
    for made in ("again.pb.gz", "both.culprit"):
        assert culprit("top", made).stdout.startswith("Time in ")


def test_a_pprof_profile_of_the_cpu_is_cpu_time(culprit, two_processes):
    culprit("export", two_processes, "-o", "out.pb.gz")
    assert culprit("top", "out.pb.gz").stdout.startswith("CPU time in ")


def test_a_heading_does_not_call_totals_samples(culprit):
    (culprit.folder / "in").write_text("main;f 100\nmain;g 900\n")
    assert culprit("top", "in").stdout.splitlines()[0].endswith("1,000 weight (2 rows)")


def test_scripts_of_one_name_get_the_folders_that_tell_them_apart(culprit, write_costs):
    trace = write_costs("in", {
        "/s/cart/utils.py!parse@1": 1, "/s/search/utils.py!parse@2": 2, "/s/cart/utils.py!total": 3,
        "/s/a/lib/index.js!run": 4, "/s/b/lib/index.js!run": 5, "main.py!go": 6, "/s/main.py!go": 7,
        "/host/libc.so.6!memcpy": 4, "/guest/libc.so.6!memcpy": 4})
    expected = {"cart/utils.py!parse": 1, "search/utils.py!parse": 2, "utils.py!total": 3, "a/lib/index.js!run": 4,
                "b/lib/index.js!run": 5, "main.py!go": 6, "s/main.py!go": 7, "libc.so.6!memcpy": 8}
    assert costs(culprit, trace) == expected
    assert {row["stack"]: row["n"] for row in culprit.sql(trace, "select stack, count(*) n from cpu group by 1")} == \
        expected
    assert culprit.json("source", trace, "--focus", "search/utils.py!parse")["inc"] == 2
    assert culprit.json("source", trace, "--focus", "/s/cart/utils.py!parse")["inc"] == 1
    assert "cart/utils.py!parse" in culprit.error("callers", trace, "--focus", "utils.py!parse")


def test_a_script_has_one_name_over_files_of_which_only_one_has_its_namesake(culprit, write_costs):
    alone = write_costs("alone", {"/v1/app.py!main;/v1/cart/utils.py!parse": 1})
    both = write_costs("both", {"/v2/app.py!main;/v2/cart/utils.py!parse": 2, "/v2/search/utils.py!parse": 4})
    for files in ((alone, both), (both, alone)):
        assert costs(culprit, *files) == {"cart/utils.py!parse": 3, "search/utils.py!parse": 4}
        assert costs(culprit, *files, field="inc")["app.py!main"] == 3
    assert costs(culprit, both, "--baseline", alone) == {"cart/utils.py!parse": 1, "search/utils.py!parse": 4}
    assert {row["name"] for row in culprit.rows("diff", alone, both)} <= {"app.py!main", "utils.py!parse"}

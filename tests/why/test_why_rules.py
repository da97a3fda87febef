"""Each rule of `why`, and each way of choosing a culprit, on traces whose every row is known."""
import json
import random
import re
import shlex
import subprocess

import pytest

from planted_suite import PROBLEMS, PROGRAMS
from why_checks import findings_of, verdicts

MALLOC = "libc.so.6!malloc"
MUTEX_WAIT = "libc.so.6!pthread_mutex_lock;libc.so.6!__lll_lock_wait"


def stack_of(text):
    return ";".join(frame if "!" in frame else f"app!{frame}" for frame in f"main;{text}".split(";"))


def row(time, stack, tid=1, pid=100, **columns):
    return {"time_ms": time, "stack": stack_of(stack), "tid": tid, "pid": pid, "process": f"p{pid}", **columns}


def cpu(mix, start=0, end=1000, load=1.0, **owner):
    """A sample for each ms that the thread is busy, drawn from `mix`, which maps stacks to weights."""
    draw = random.Random(start + end)
    return [row(time, draw.choices(list(mix), list(mix.values()))[0], weight_ms=1, cpu=0, **owner)
            for time in range(start, end) if draw.random() < load]


@pytest.fixture
def write(build, tmp_path):
    def write_trace(**tables):
        subprocess.run([build / "tests" / "write_rows", tmp_path / "a trace.culprit"], check=True, text=True,
                       input=json.dumps({"tables": tables}))
        return "a trace.culprit"
    return write_trace


@pytest.fixture
def why(culprit, write):
    return lambda **tables: findings_of(culprit, write(**tables))


@pytest.mark.parametrize("mix, expected", [
    ({"serve;parse": 70, "serve;reply": 30}, "parse"),
    ({"serve;clone;libc.so.6!memcpy": 60, "serve;reply": 40}, "clone"),
    ({f"serve;split;xmalloc;{MALLOC}": 70, "serve;reply": 30}, "split"),
    ({"serve;grow;std::vector<int>::push_back": 70, "serve;reply": 30}, "grow"),
    ({"serve;order;libc.so.6!qsort;compare": 70, "serve;reply": 30}, "order"),
    ({"serve;rehash;hash": 70, "serve;get;hash": 10, "serve;reply": 20}, "rehash"),
    ({"serve;get;find": 40, "serve;put;find": 40, "serve;reply": 20}, "find"),
    ({"serve;dedupe@10;equal": 60, "serve;dedupe@9": 15, "serve;dedupe@10": 5, "serve;reply": 20}, "dedupe"),
    ({"serve;dedupe@10;equal": 60, "serve;dedupe@9": 20, "serve;reply": 20}, "equal"),
    ({**{f"serve;render;part{i}": 7 for i in range(10)}, "serve;reply": 30}, "render"),
    ({"walk;visit;walk;visit;walk;weigh": 50, "walk;visit;walk;weigh": 30, "reply": 20}, "weigh"),
    ({"serve;keys;+0x1a20": 80, "serve;reply": 20}, "keys"),
    ({"serve;total;total.<locals>.<listcomp>": 80, "serve;reply": 20}, "total"),
    ({"serve;pace@5;now;libc.so.6!clock_gettime": 54, "serve;pace@5": 1, "serve;reply": 45}, "pace"),
    ({"serve;log_debug;to_text;add_field;libc.so.6!sprintf": 70, "serve;reply": 30}, "to_text"),
], ids=["plain", "leaf", "wrapper", "template", "comparison", "shared helper", "evenly shared", "tight loop",
        "no tight loop", "many parts", "recursion", "unnamed", "comprehension", "clock wrapper", "log text"])
def test_the_culprit_is_the_frame_that_drives_the_cost(why, mix, expected):
    assert verdicts(why(cpu=cpu(mix)))[0] == ("hot_path", f"app!{expected}")


def test_a_dear_callee_of_the_culprit_is_part_of_it(why):
    first, = why(cpu=cpu({"serve;remove@1;advance;step": 42, "serve;remove@9": 30, "serve;remove@5;equal": 28}))
    assert (first["culprit"], first["cost"]) == ("app!remove", 1000)


def test_a_finding_has_its_line_cost_and_times(why):
    first, = why(cpu=[row(time, f"serve@3;check@{41 if time % 4 else 45};libc.so.6!regcomp", weight_ms=1)
                      for time in range(1000)])
    assert (first["line"], first["cost"], first["start_ms"], first["end_ms"], first["pid"]) == (41, 1000, 0, 999, 100)
    assert "compiling regular expressions" in first["summary"]
    assert first["path"] == "main > serve > check > regcomp"


def test_avoidable_work_ranks_above_a_little_more_honest_work(why):
    found = why(cpu=cpu({"check;libc.so.6!regcomp": 42, "solve": 58}))
    assert [finding["culprit"] for finding in found] == ["app!check", "app!solve"]


def test_a_library_is_blamed_where_the_application_has_no_frames(why):
    rows = [{**sample, "stack": "libc.so.6!start_thread;libc.so.6!strstr"} for sample in cpu({"a": 1})]
    assert verdicts(why(cpu=rows)) == [("hot_path", "libc.so.6!strstr")]


def test_what_v8_inlined_is_put_back(why):
    early = cpu({"a.js!serve;a.js!dump;libnode.so!JsonStringify": 3, "a.js!serve;a.js!sum": 1}, end=100)
    late = cpu({"a.js!serve;libnode.so!JsonStringify": 3, "a.js!serve;a.js!sum": 1}, start=100)
    assert verdicts(why(cpu=early + late))[0] == ("hot_path", "a.js!dump")


def test_a_callee_that_only_came_first_is_not_taken_for_inlined(why):
    rows = cpu({"a.js!solve;a.js!prepare": 1}, end=100) + cpu({"a.js!solve": 1}, start=100)
    assert verdicts(why(cpu=rows)) == [("hot_path", "a.js!solve")]


def test_a_spread_cost_is_named_by_its_concern_or_module(why):
    others = {f"other{i}": 5 for i in range(8)}
    first, = why(cpu=cpu({**{f"make{i};{MALLOC}": 7 + (i == 3) * 6 for i in range(8)}, **others}))
    assert (first["kind"], first["culprit"]) == ("hot_concern", "app!make3") and "allocating" in first["summary"]
    first, = why(cpu=cpu({**{f"show{i};libcodec.so!step{i}": 7 for i in range(8)}, **others}))
    assert first["kind"] == "hot_module" and "libcodec.so" in first["summary"]


@pytest.mark.parametrize("rows", [
    cpu({"tick": 1}, end=3000, load=0.1),
    cpu({f"task{i}": 1 for i in range(12)}),
    cpu({"load": 1}, end=400, process_start_ms=0) + cpu({"tick": 1}, 400, 3000, load=0.02),
    [sample for start in range(0, 3000, 500) for sample in cpu({"tick": 1}, start, start + 50)],
    cpu({"run": 1}, end=120),
], ids=["light", "even", "start-up", "periodic", "brief"])
def test_healthy_cpu_use_is_no_finding(why, rows):
    assert why(cpu=rows) == []


@pytest.mark.parametrize("rows", [
    cpu({"serve;spin": 1}, end=3000) + cpu({"purge;spin": 1}, 1500, 1700, tid=2),
    cpu({"serve;spin": 1}, end=1500) + cpu({"purge;spin": 1}, 1500, 1700) + cpu({"serve;spin": 1}, 1700, 3000),
    cpu({"serve": 1}, end=3000) + cpu({"purge": 1}, 1500, 1700, tid=2) + cpu({"purge": 1}, 0, 3000, 0.05, tid=3),
    cpu({"serve": 1}, end=3000, load=0.05) + cpu({"purge": 1}, 1500, 1700, tid=2),
], ids=["beside steady work", "in place of it", "of work that is always there", "in a quiet program"])
def test_a_spike_comes_first_with_its_window(why, rows):
    first = why(cpu=rows)[0]
    assert (first["kind"], first["culprit"]) == ("cpu_spike", "app!purge")
    assert abs(first["start_ms"] - 1500) <= 30 and abs(first["end_ms"] - 1700) <= 30


def test_a_spike_in_another_process_comes_first(why):
    found = why(cpu=cpu({"serve": 1}, end=3000) + cpu({"purge": 1}, 1500, 2000, pid=200, tid=2))
    assert [(finding["kind"], finding["pid"]) for finding in found] == [("cpu_spike", 200), ("hot_path", 100)]


def test_spikes_that_recur_are_one_finding(why):
    bursts = [sample for start in (500, 1500, 2500) for sample in cpu({"flush": 1}, start, start + 200, tid=2)]
    first, = why(cpu=cpu({"serve": 1}, end=3500, load=0.1) + bursts)
    assert first["cost"] == 600 and "worst of 3" in first["evidence"]


def test_the_phases_of_a_batch_job_are_no_spikes(why):
    rows = cpu({"read": 1}, end=400) + cpu({"index": 1}, 400, 700) + cpu({"solve": 1}, 700, 2500)
    assert verdicts(why(cpu=rows)) == [("hot_path", "app!solve")]


def test_cpu_that_climbs_comes_before_heavier_steady_work(why):
    ramp = [sample for step in range(20)
            for sample in cpu({"scan": 1}, step * 150, step * 150 + 150, 0.05 + step * 0.04, tid=2)]
    assert verdicts(why(cpu=cpu({"serve": 1}, end=3000) + ramp))[0] == ("cpu_climb", "app!scan")


def test_a_spinning_thread_comes_before_one_that_works(why):
    found = why(cpu=cpu({"solve": 1}) + cpu({"watch;libc.so.6!sched_yield": 1}, load=0.8, tid=2))
    assert verdicts(found) == [("spinning_thread", "app!watch"), ("hot_path", "app!solve")]


def lock_wait(time, length, stack, tid, waker, waker_stack):
    return row(time, stack, tid, wait_ms=length, ready_ms=0, reason="lock", waker={"pid": 100, "tid": waker},
               waker_stack=stack_of(waker_stack))


def test_a_lock_is_blamed_on_its_holder_and_not_on_those_who_pass_it_on(why):
    waits = [lock_wait(start, 80 + tid, f"peek;{MUTEX_WAIT}", tid, tid - 1, "audit" if tid == 2 else "peek")
             for start in range(0, 1000, 100) for tid in (2, 3, 4, 5)]
    first, = why(waits=waits)
    assert (first["kind"], first["culprit"], first["cost"]) == ("lock_contention", "app!audit", 3340)
    assert "4 threads" in first["evidence"] and "peek" in first["evidence"]


def test_a_deadlock_names_both_sides_and_needs_no_cpu_samples(culprit, write):
    waits = [row(0, f"{side};{MUTEX_WAIT}", tid, wait_ms=1000, reason="lock", open=1)
             for tid, side in enumerate(["debit", "credit"], 1)]
    for samples in [], cpu({"+0x1a20": 1}, load=0.02):
        trace = write(waits=waits, cpu=samples)
        first, = findings_of(culprit, trace)
        assert re.search("2.00 s in (debit and credit|credit and debit) for", first["summary"])
        shown = culprit(*shlex.split(first["command"])[1:]).stdout
        assert "app!debit" in shown and "app!credit" in shown
        assert culprit.json("why", trace)["warnings"] == []


def test_waiting_for_work_is_no_contention(why):
    assert why(waits=[lock_wait(0, 900, "pool;libc.so.6!pthread_cond_wait", tid, 1, "pool") for tid in (2, 3)]) == []


@pytest.mark.parametrize("stack, resumes, expected", [
    ("loop;handle;fetch;libc.so.6!read", True, [("stall", "app!fetch")]),
    ("loop;idle;libc.so.6!poll", True, []),
    ("loop;libc.so.6!sleep", True, []),
    ("loop;finish;linger;libc.so.6!sleep", False, []),
], ids=["in a request", "in its usual place", "between batches", "at its end"])
def test_a_long_wait_is_a_stall_only_in_the_middle_of_service(why, stack, resumes, expected):
    times = [*range(0, 500, 5), *range(1500, 2000, 5)][:None if resumes else 100]
    usual = [row(time, "loop;idle;libc.so.6!poll", wait_ms=4, reason="poll") for time in times]
    assert verdicts(why(waits=usual + [row(500, stack, wait_ms=1000, reason="network")])) == expected


@pytest.mark.parametrize("table, columns", [("cpu", {"weight_ms": 1}), ("waits", {"wait_ms": 1, "reason": "disk"})])
@pytest.mark.parametrize("last, expected", [("handle", [("stall", "app!fetch")]), ("finish", []), ("set_up", [])])
def test_a_wait_at_the_end_is_a_stall_in_code_that_served_earlier_requests(why, table, columns, last, expected):
    tables = {"cpu": [], "waits": [row(time, "loop;idle;libc.so.6!poll", wait_ms=4, reason="poll")
                                   for time in range(5, 500, 5)]}
    tables[table] += [row(0, "loop;set_up;fetch", **columns), row(104, "loop;handle;fetch", **columns),
                      row(500, "loop;finish;fetch", **columns)]
    tables["waits"].append(row(501, f"loop;{last};fetch;libc.so.6!read", wait_ms=1000, reason="network"))
    assert verdicts(why(**tables)) == expected


def test_starved_threads_are_blamed_on_what_fills_the_cpus(why):
    waits = [row(time, "answer", 2, 200, wait_ms=90, ready_ms=90, reason="preempted") for time in range(0, 900, 100)]
    first = why(cpu=cpu({"encode": 1}), waits=waits)[0]
    assert (first["kind"], first["culprit"], first["cost"]) == ("cpu_starvation", "app!encode", 810)
    assert "p200" in first["summary"]


def file_calls(count, stack, operation, size=None, path="/var/a.log", duration=0.005):
    return [row(i * 1000 / count, f"{stack};libc.so.6!{operation}", operation=operation, bytes=size,
                path=path.format(i), duration_ms=duration) for i in range(count)]


@pytest.mark.parametrize("rows, kind", [
    (file_calls(2000, "note", "write", 20), "tiny_writes"),
    (file_calls(2000, "note", "read", 1), "tiny_reads"),
    (file_calls(500, "note", "open"), "repeated_opens"),
    (file_calls(50, "note", "sync", duration=8), "repeated_syncs"),
    (file_calls(2000, "note", "write", 4096), None),
    (file_calls(2000, "note", "write", 20, "socket:[1]"), None),
    (file_calls(200, "note", "write", 20), None),
    (file_calls(500, "note", "open", path="/var/{}.log"), None),
], ids=["writes", "reads", "opens", "syncs", "buffered", "messages", "few", "each file once"])
def test_wasteful_file_calls(why, rows, kind):
    found = why(files=rows + file_calls(100, "bulk", "write", 1 << 20, "/var/big", 1))
    assert verdicts(found) == ([(kind, "app!note")] if kind else [])
    assert all("/var/a.log" in finding["summary"] and "/var/a.log" in finding["shown"] for finding in found)


@pytest.mark.parametrize("duration, expected", [(12, [("saturated_disk", "app!backup")]), (3, [])])
def test_a_saturated_disk(why, duration, expected):
    rows = [row(time, "backup" if time % 50 else "save", duration_ms=duration, bytes=4096, device="sda")
            for time in range(0, 1000, 10)]
    assert verdicts(why(disk=rows)) == expected


@pytest.mark.parametrize("duration, expected", [(2, [("paging", "app!search")]), (0.05, [])])
def test_paging(why, duration, expected):
    rows = [row(time, "search", duration_ms=duration, path="/data/index") for time in range(0, 1000, 5)]
    assert verdicts(why(faults=rows)) == expected


def allocations(stack, lifetime, size=1 << 18, times=range(0, 2000, 20)):
    return [row(time, f"{stack};{MALLOC}", bytes=size, freed_ms=lifetime(time)) for time in times]


@pytest.mark.parametrize("rows, grows", [
    (allocations("keep;create", lambda time: None), True),
    (allocations("keep;create", lambda time: 1990), True),
    ([row(time, f"keep;{MALLOC}", bytes=time << 14, freed_ms=time + 100) for time in range(0, 2000, 100)], True),
    (allocations("keep;create", lambda time: time + 500), False),
    (allocations("keep;create", lambda time: None, times=range(0, 100)), False),
], ids=["leak", "freed at exit", "one growing block", "bounded cache", "built once"])
def test_memory_that_keeps_growing(why, rows, grows):
    decoys = allocations("scratch;create", lambda time: time + 5, 1 << 22) + [row(1, f"table;{MALLOC}", bytes=1 << 28)]
    assert verdicts(why(heap=rows + decoys)) == ([("memory_growth", "app!keep")] if grows else [])


@pytest.mark.parametrize("samples, expected", [(1, "app.py!keep"), (0, MALLOC)], ids=["sampled", "never sampled"])
def test_a_leak_with_only_native_frames_is_blamed_on_what_calls_the_same_function(why, samples, expected):
    loop, call = "libpython3.so!loop", "libpython3.so!call@1"
    heap = [{**row(time, ""), "stack": f"{loop};{call};libpython3.so!repeat@1;{MALLOC}", "bytes": 1 << 18,
             "freed_ms": 1990} for time in range(0, 2000, 20)]
    decoy = f"app.py!scratch;{call};libpython3.so!resize;{MALLOC};vmlinux!asm_exc_page_fault"
    filling = f"app.py!keep;{call};libpython3.so!repeat@2;libc.so.6!memset"
    cpu_rows = [{**row(20 * i, "", weight_ms=1), "stack": f"{loop};app.py!serve;{stack}"}
                for i, stack in enumerate([decoy] * 50 + [filling] * samples)]
    findings = why(heap=heap, cpu=cpu_rows)
    assert verdicts(findings) == [("memory_growth", expected)]
    assert ("No sample shows" in findings[0]["evidence"]) == (not samples)


@pytest.mark.parametrize("per_ms, expected", [(100_000, [("memory_growth", "app!keep")]), (1000, [])])
def test_resident_memory_that_keeps_growing_is_blamed_on_what_touches_it(culprit, write, why, per_ms, expected):
    counters = [{"time_ms": time, "pid": 100, "name": "memory.resident", "value": 1e7 + per_ms * time}
                for time in range(0, 2000, 100)]
    samples = cpu({"keep;vmlinux!asm_exc_page_fault": 1, "solve": 3}, end=2000, load=0.1)
    assert verdicts(why(cpu=samples, counters=counters)) == expected
    alone = culprit.json("why", write(counters=counters))["findings"]
    assert len(alone) == len(expected)
    assert all("taken by" not in each["summary"] and "--profile cpu,heap" in each["evidence"] for each in alone)


def test_heavy_gc_from_samples_and_from_events(why):
    collecting = {"box;libnode.so!v8::internal::Heap::CollectGarbage": 50, "box": 10, "solve": 40}
    assert verdicts(why(cpu=cpu(collecting)))[0] == ("heavy_gc", "app!box")
    assert verdicts(why(gc=[row(time, "box", pause_ms=20) for time in range(0, 1000, 50)])) == [("heavy_gc", "app!box")]


def test_compiling_is_a_warning_at_first_and_a_finding_if_it_goes_on(culprit, write, why):
    compiling = {"evaluate;clrjit!compile": 50, "solve": 50}
    assert verdicts(why(cpu=cpu(compiling)))[0] == ("heavy_jit", "app!evaluate")
    answer = culprit.json("why", write(cpu=cpu(compiling, end=400) + cpu({"solve": 1}, 400)))
    assert "still warming up" in answer["warnings"][0]
    assert "heavy_jit" not in [finding["kind"] for finding in answer["findings"]]


def test_a_trace_that_cannot_answer_says_what_to_record(culprit, write):
    done = culprit("why", write(cpu=cpu({"tick": 1}, load=0.05)))
    assert "Nothing stands out" in done.stdout and "--profile cpu,waits" in done.stdout
    assert "too few CPU samples" in done.stderr
    assert "the trace is empty" in culprit.error("why", write(cpu=[]))
    assert "--profile cpu,files" in culprit("why", write(cpu=cpu({"note;libc.so.6!write": 1}))).stdout


def test_the_share_without_symbols_is_the_one_that_top_gives(culprit, write):
    mix = {"serve;+0x10": 3, "+0x20;parse": 2, "serve;libc.so.6!memcpy": 5}
    trace = write(cpu=[row(time, stack, weight_ms=ms) for time in range(0, 1000, 10) for stack, ms in mix.items()])
    for command in ("why", "top"):
        assert culprit.json(command, trace)["warnings"][0].startswith("app lacks symbols for 50% of")


def test_options_narrow_the_question(culprit, write):
    trace = write(cpu=cpu({"early": 1}) + cpu({"late": 1}, 1000, 2000) + cpu({"other": 1}, 0, 2000, pid=200, tid=2))
    assert verdicts(findings_of(culprit, trace, "--process", "p100", "--start", "1s")) == [("hot_path", "app!late")]
    assert "no process is named 'p300'" in culprit.error("why", trace, "--process", "p300")
    assert "the trace ends at" in culprit.error("why", trace, "--start", "9s", status=2)


def test_a_profile_with_no_times_gets_its_hot_path(culprit):
    (culprit.folder / "a.folded").write_text("main;serve;parse;memcpy 80\nmain;serve;reply 20\n")
    assert verdicts(findings_of(culprit, "a.folded"))[0] == ("hot_path", "parse")


def test_a_file_that_packs_its_samples_gets_no_share_of_a_cpu(culprit, write):
    culprit("export", write(cpu=cpu({"parse": 1})), "-o", "a.speedscope.json")
    printed = culprit("why", "a.speedscope.json").stdout
    assert "app!parse" in printed and "of a CPU" not in printed


def test_names_stay_text_in_commands_and_in_the_terminal(culprit, write, why):
    name = "it's \"$(touch x)\" `a`"
    assert verdicts(why(files=file_calls(2000, name, "write", 20))) == [("tiny_writes", f"app!{name}")]
    assert verdicts(why(cpu=cpu({name: 1}))) == [("hot_path", f"app!{name}")]
    assert not (culprit.folder / "x").exists()
    assert "\x1b" not in culprit("why", write(cpu=cpu({"a\x1b[2Jb": 1}))).stdout


def test_no_rule_names_a_planted_function():
    rules = "".join(path.read_text() for path in (PROGRAMS.parents[2] / "src/analysis/diagnosis").rglob("*.[ch]"))
    assert [case.culprit for case in PROBLEMS if re.search(rf"\b{case.culprit}", rules)] == []


def test_the_windows_trace_is_blamed_on_the_caller_of_date_time_now(culprit, corpus):
    first = findings_of(culprit, corpus / "etl" / "net.4.5.2.x64.etl.zip")[0]
    assert first["culprit"] == "test.x64!Test.Program.Main"
    assert "DateTime.get_Now" in first["summary"] and "DateTime.get_Now" in first["shown"]


def test_a_few_samples_of_cycles_are_a_warning_and_no_finding(culprit, corpus):
    answer = culprit.json("why", corpus / "perf" / "perf.data.hybrid_topology")
    assert answer["findings"] == [] and any("too few" in warning for warning in answer["warnings"])

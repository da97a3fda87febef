import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TRACE = "recording.culprit"
COUNTS = "SELECT pid, tid, count(*) AS n, sum(fields ->> 'i') AS total FROM events WHERE name = 'count' GROUP BY 1, 2"
EACH_THREAD = (20000, sum(range(20000)))


@pytest.fixture(scope="module")
def emitter(compile_program):
    return compile_program("tests/sdk/emitter.c", f"-I{ROOT / 'sdk'}")


def event_names(culprit, trace=TRACE):
    return {row["name"] for row in culprit.sql(trace, "SELECT name FROM events")}


@pytest.mark.unsanitized
@pytest.mark.parametrize("compiler",
                         ["gcc -std=c99", "gcc -DCULPRIT_DISABLE", "clang -std=c11", "g++ -std=c++11 -x c++",
                          "clang++ -std=c++11 -x c++", "g++ -std=c++20 -x c++ -DCULPRIT_DISABLE"])
def test_header_is_clean_in_strict_builds(compiler):
    program = ('#include <culprit.h>\nCULPRIT_PROVIDER(p, "P");\nint main(void) { CULPRIT_SCOPE(p, "s"); '
               'CULPRIT_EVENT(p, "e", CULPRIT_TEXT("t", "x")); CULPRIT_COUNTER(p, "c", 1); return 0; }\n')
    name, *flags = compiler.split()
    done = subprocess.run([name, "-x", "c", *flags, "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror", "-O2",
                           f"-I{ROOT / 'sdk'}", "-o", "/dev/null", "-"], input=program, text=True, capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_fields_are_not_evaluated_without_a_recorder(emitter):
    assert subprocess.check_output([emitter, "kinds"]) == b"0\n"


@pytest.mark.parametrize("privileges", [[], ["--no-bpf"]])
def test_fields_keep_their_types(culprit, emitter, privileges):
    assert culprit("record", *privileges, "--provider", "shop", "--", emitter, "kinds").stdout.startswith("0\n")
    [row] = culprit.sql(TRACE, "SELECT provider, process, '' || fields AS fields FROM events WHERE name = 'typed'")
    assert (row["provider"], row["process"]) == ("Shop", "emitter")
    assert json.loads(row["fields"]) == {"int": -5, "uint": 2**64 - 1, "hex": "0xff", "bool": True, "real": 0.5,
                                         "text": "more than 8: 茶", "null": "", "bytes": "01ff"}
    assert culprit.sql(TRACE, "SELECT name, value FROM counters") == [{"name": "queue", "value": 3}]


@pytest.mark.parametrize("provider, names", [
    ("Shop", {"typed", "error", "verbose"}),
    ("Shop:Warning", {"error"}),
    ("Shop::0x2", {"typed", "verbose"}),
    ("Shop:2,Oth*", {"error", "other"}),
])
def test_levels_and_keywords_choose_events(culprit, emitter, provider, names):
    culprit("record", "--provider", provider, "--", emitter, "kinds")
    assert event_names(culprit) == names


def test_a_provider_that_no_program_has_is_named(culprit, emitter):
    message = culprit.error("record", "--provider", "Shoq", "--", emitter, "kinds")
    assert "provider named Shoq; they have Shop, Other" in message
    assert "is not a level" in culprit.error("record", "--provider", "Shop:loud", "--", "true", status=2)


def test_stacks_start_at_the_emitting_function(culprit, emitter):
    culprit("record", "--provider", "Shop", "--provider-stacks", "--", emitter, "kinds")
    [row] = culprit.sql(TRACE, "SELECT stack FROM events WHERE name = 'typed'")
    assert row["stack"].startswith("emitter!_start;")
    assert row["stack"].endswith("emitter!main;emitter!emit_each_kind")


def test_a_request_is_followed_across_threads(culprit, emitter):
    culprit("record", "--provider", "Shop", "--", emitter, "request")
    request, work = culprit.sql(TRACE, "SELECT * FROM events ORDER BY time_ms")
    assert (request["name"], work["name"]) == ("request", "work")
    assert request["request"] == work["request"] > 0
    assert request["tid"] == request["pid"] != work["tid"]
    assert request["duration_ms"] >= work["duration_ms"] >= 20


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_program_and_its_library_keep_their_events_apart_and_share_a_span(culprit, compiler):
    build = [compiler, "-O2", f"-I{ROOT / 'sdk'}", ROOT / "tests/sdk/two_binaries.cc"]
    subprocess.run([*build, "-DLIBRARY", "-shared", "-fPIC", "-o", "library.so"], cwd=culprit.folder, check=True)
    subprocess.run([*build, "./library.so", "-o", "program"], cwd=culprit.folder, check=True)
    culprit("record", "--provider", "Program,Library", "--", "./program")
    rows = culprit.sql(TRACE, "SELECT provider, name, fields ->> 'text', open FROM events ORDER BY time_ms")
    assert [tuple(row.values()) for row in rows] == [
        ("Program", "shared", "program", None), ("Program", "handed", None, None),
        ("Library", "own", "a" * 20 + "b", None),  # from a temporary string
        ("Library", "shared", "library", None)]


@pytest.mark.parametrize("mode, processes, threads", [("threads", 1, 6), ("fork", 4, 4)])
def test_no_event_is_lost_or_misplaced(culprit, emitter, mode, processes, threads):
    culprit("record", "--provider", "Shop", "--", emitter, mode)
    rows = culprit.sql(TRACE, COUNTS)
    assert [(row["n"], row["total"]) for row in rows] == [EACH_THREAD] * threads
    assert len({row["pid"] for row in rows}) == processes


@pytest.mark.unsanitized
def test_threads_are_clean_under_tsan(culprit, compile_program):
    emitter = compile_program("tests/sdk/emitter.c", f"-I{ROOT / 'sdk'}", "-fsanitize=thread")
    # This TSan cannot run where the kernel randomises many address bits.
    done = culprit("record", "--provider", "Shop", "--", "setarch", "-R", emitter, "threads")
    assert "ThreadSanitizer" not in done.stderr
    assert sum(row["n"] for row in culprit.sql(TRACE, COUNTS)) == 120000


def test_times_in_a_burst_keep_to_the_clock_and_their_order(culprit, emitter):
    culprit("record", "--provider", "Shop", "--", emitter, "clock")
    [row] = culprit.sql(TRACE, """
        SELECT count(*) AS n, min(next_ns - ns) AS step, max(ns - next_clock) - min(ns - clock) AS error
        FROM (SELECT *, lead(ns) OVER win AS next_ns, lead(clock) OVER win AS next_clock
              FROM (SELECT cast(round(time_ms * 1e6) AS INTEGER) AS ns, fields->>'ns' AS clock FROM events)
              WINDOW win AS (ORDER BY clock, ns))""")
    assert row["n"] == 100000 and row["step"] >= 0 and row["error"] < 1000


def test_what_came_before_a_crash_survives(culprit, emitter):
    culprit("record", "--provider", "Shop", "--", emitter, "crash", status=137)
    assert [(row["n"], row["total"]) for row in culprit.sql(TRACE, COUNTS)] == [EACH_THREAD]
    assert culprit.sql(TRACE, "SELECT open FROM events WHERE name = 'doomed'") == [{"open": 1}]


@pytest.mark.parametrize("privileges", [[], ["--no-bpf"]])
def test_an_open_span_ends_with_its_program_at_exec(culprit, emitter, privileges):
    culprit("record", *privileges, "--provider", "Shop", "--", emitter, "exec")
    old, new, _ = culprit.sql(TRACE, "SELECT * FROM events ORDER BY time_ms")
    assert old["open"] and old["time_ms"] < old["time_ms"] + old["duration_ms"] < new["time_ms"]


def test_a_full_buffer_counts_its_loss_exactly(culprit, emitter):
    culprit("record", "--provider", "Shop", "--interval", "1s", "--", emitter, "flood", status=None)
    info = culprit.json("info", TRACE)
    assert info["lost_events"] > 0
    assert info["tables"]["events"] + info["lost_events"] == 1500000


def test_a_backlog_in_one_ring_does_not_hold_up_another(culprit, emitter):
    culprit("record", "--provider", "Shop", "--interval", "1s", "--rotate-size", "256KB", "--", emitter, "crowd")
    first, *_, last = sorted(culprit.folder.glob("*.culprit"))
    assert (event_names(culprit, first), event_names(culprit, last)) == ({"count", "quiet"}, {"count"})


def test_scribbling_is_survived_and_counted(culprit, emitter):
    culprit("record", "--provider", "Shop", "--", emitter, "scribble", status=None)
    info = culprit.json("info", TRACE)
    assert not info["truncated"]
    assert any("wrote over its SDK buffer" in warning for warning in info["warnings"])


def test_recordings_within_each_other_both_get_a_program_that_starts_slowly(culprit, compile_program):
    emitter = compile_program("tests/sdk/emitter.c", f"-I{ROOT / 'sdk'}", "-Wl,--defsym=connect=slow_connect")
    culprit("record", "--provider", "Shop", "-o", "outer.culprit", "--",
            *culprit.command("record", "--provider", "Shop", "-o", "inner.culprit", "--", emitter, "fork"))
    inner, outer = (culprit.sql(trace, COUNTS) for trace in ("inner.culprit", "outer.culprit"))
    assert inner == outer and [(row["n"], row["total"]) for row in inner] == [EACH_THREAD] * 4


def test_a_recorder_is_not_taken_for_the_program_that_it_listens_to(culprit, emitter):
    with culprit.start("record", "--provider", "Shop", "--kill", "-o", "first.culprit", "--", emitter, "tick",
                       stdout=subprocess.PIPE) as first:
        try:
            first.stdout.readline()
            message = culprit.error("record", "--pid", first.pid, "--provider", "Shop", "--duration", "0.5s")
        finally:
            first.terminate()
    assert "none is built with culprit.h" in message


def test_two_recordings_of_a_running_process_get_their_own_providers(culprit, emitter):
    with subprocess.Popen([emitter, "tick"], stdout=subprocess.PIPE) as program:
        try:
            program.stdout.readline()
            recorders = [culprit.start("record", "--pid", program.pid, "--duration", "1s", "--provider", name,
                                       "-o", f"{name}.culprit", *options)
                         for name, options in (("Shop", ["--no-bpf"]), ("Other", []))]
            assert [recorder.wait(60) for recorder in recorders] == [0, 0]
        finally:
            program.kill()
    assert event_names(culprit, "Shop.culprit") == {"tick"}
    assert event_names(culprit, "Other.culprit") == {"tock"}
    ticks = [row["i"] for row in culprit.sql("Shop.culprit", "SELECT fields ->> 'i' AS i FROM events")]
    assert ticks == list(range(ticks[0], ticks[-1] + 1))


def test_a_fifth_recording_says_why_it_gets_nothing(culprit, emitter):
    nested = [word for i in range(4) for word in culprit.command("record", "--provider", "Shop", "-o", i, "--")]
    with subprocess.Popen([*nested, emitter, "tick"], cwd=culprit.folder, stdout=subprocess.PIPE, text=True) as outer:
        pid = int(outer.stdout.readline())
        try:
            message = culprit.error("record", "--pid", pid, "--provider", "Shop", "--duration", "0.2s")
        finally:
            os.kill(pid, signal.SIGKILL)
    assert "4 other recordings" in message and "culprit.h" not in message

import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from probe_checks import (CALLS, NAP_MS, SHAPES, THROWS, check_markers, check_shapes, check_throws, endings, probes,
                          start_recording, work)

TRACE = "recording.culprit"


@pytest.fixture
def calls(compile_program, tmp_path):
    """A copy that nothing else runs."""
    return Path(shutil.copy(compile_program(CALLS), tmp_path))


@pytest.fixture
def server(calls):
    with subprocess.Popen([calls, "serve", "100"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdout.read(1)
        yield process


def by_function(culprit):
    return {row["function"]: row for row in culprit.sql(TRACE, "select * from calls")}


@pytest.mark.parametrize("flags", [(), ("-Os", "-fcf-protection", "-no-pie")])
def test_counts_are_exact_under_recursion_tail_calls_and_threads(culprit, compile_program, flags):
    program = compile_program(CALLS, *flags)
    culprit("record", *probes("calls", *SHAPES), "--", program, "shapes", 100)
    check_shapes(culprit, TRACE, 100)


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_the_fragments_of_a_function_are_not_functions(culprit, tmp_path):
    source = Path(__file__).parent / "programs/calls.c"
    subprocess.run(["clang", "-w", "-fbasic-block-sections=all", "-o", tmp_path / "split", source], check=True)
    culprit("record", *probes("split", "descend"), "--", "./split", "deep", 10)
    assert endings(culprit, TRACE) == {("descend", "return"): 10}


def test_a_return_is_seen_in_a_cold_part_that_only_a_switch_leads_to(culprit, calls):
    culprit("record", *probes(calls, "switches"), "--", calls, "switches")
    assert endings(culprit, TRACE) == {("switches", "return"): 1}


def test_times_include_tail_calls_and_show_the_cost_of_probing(culprit, calls):
    summary = culprit("record", *probes(calls, "outer", "inner", "nap"), "--", calls, "naps").stderr
    rows = by_function(culprit)
    assert {row["ended"] for row in rows.values()} == {"return"}
    assert min(rows["nap"]["exclusive_ms"], rows["inner"]["exclusive_ms"]) >= NAP_MS
    assert rows["outer"]["duration_ms"] == pytest.approx(sum(row["exclusive_ms"] for row in rows.values()), abs=1e-3)
    assert rows["nap"]["stack"].endswith("calls!main;calls!outer;calls!nap")
    assert all(0 < row["probe_ms"] < 1 for row in culprit.rows("table", culprit.folder / TRACE, "calls", cwd="/"))
    assert re.search(r"Probe ms +Probed function\n +1 .* outer\n", summary)


def test_a_tail_call_of_an_unprobed_function_is_followed(culprit, calls):
    culprit("record", *probes(calls, "outer"), "--", calls, "naps")
    row = by_function(culprit)["outer"]
    assert row["ended"] == "return" and row["exclusive_ms"] >= 2 * NAP_MS


def test_exceptions_pass_through(culprit, compile_program):
    done = culprit("record", *probes("throws", "shop::[ac]*", "_ZN4shop4sellEi"), "--", compile_program(THROWS))
    assert done.stdout == "10\n"
    check_throws(culprit, TRACE)


def test_longjmp_ends_the_calls_that_it_passes(culprit, calls):
    culprit("record", *probes(calls, "jump_out", "jumped_over", "leaf"), "--", calls, "jumps", 3)
    assert endings(culprit, TRACE) == {("jump_out", "unwound"): 3, ("jumped_over", "unwound"): 3, ("leaf", "return"): 1}
    rows = by_function(culprit)
    assert NAP_MS <= rows["jumped_over"]["duration_ms"] < rows["leaf"]["time_ms"] - rows["jumped_over"]["time_ms"]


def test_a_coroutine_returns_after_its_thread_has_run_elsewhere(culprit, calls):
    culprit("record", *probes(calls, "run_task", "yields", "inner"), "--", calls, "coroutine")
    rows = by_function(culprit)
    assert rows["yields"]["ended"] == "return" and rows["yields"]["duration_ms"] > rows["inner"]["duration_ms"]
    assert rows["run_task"]["exclusive_ms"] == pytest.approx(
        rows["run_task"]["duration_ms"] - rows["yields"]["duration_ms"], abs=1e-3)


def test_loops_and_tail_calls_are_followed_past_a_handler_on_another_stack(culprit, calls):
    culprit("record", *probes(calls, "*_signalled", "leaf"), "--", calls, "signals", 5)
    assert endings(culprit, TRACE) == {
        ("hands_over_signalled", "return"): 1, ("loops_signalled", "return"): 1, ("leaf", "return"): 6}


def test_recursion_deeper_than_any_stack_that_is_kept(culprit, calls):
    culprit("record", *probes(calls, "descend"), "--", calls, "deep", 1500)
    assert endings(culprit, TRACE) == {("descend", "return"): 1500}
    total, = culprit.sql(TRACE, "select sum(exclusive_ms) as exclusive, max(duration_ms) as longest from calls")
    assert total["exclusive"] == pytest.approx(total["longest"], abs=1e-3)


def test_a_call_that_exits_runs_to_the_exit(culprit, calls):
    culprit("record", *probes(calls, "quits"), "--", calls, "quits")
    row = by_function(culprit)["quits"]
    assert row["ended"] == "exit" and row["duration_ms"] >= NAP_MS


@pytest.mark.unsanitized
def test_stripped_go_with_moving_stacks_and_panics(culprit, tmp_path):
    source = Path(__file__).parent / "programs/grows.go"
    subprocess.run(["go", "build", "-ldflags=-s", "-o", tmp_path / "grows", source],
                   check=True, env={**culprit.env, "GOCACHE": str(tmp_path / "go")})
    done = culprit("record", *probes("grows", "main.descend", "main.fail", "main.survive"), "--", "./grows")
    assert done.stdout == "800\n"
    assert endings(culprit, TRACE) == {
        ("main.descend", "return"): 800, ("main.fail", "unwound"): 8, ("main.survive", "return"): 8}
    assert not culprit.sql(TRACE, f"select 1 from calls where function = 'main.descend' and duration_ms < {NAP_MS}")


def test_children_are_probed_from_their_first_call(culprit, calls):
    culprit("record", *probes(calls, "leaf"), "--", "sh", "-c", "./calls forks 50; ./calls storm 7")
    assert sorted(row["n"] for row in culprit.sql(TRACE, "select count(*) as n from calls group by pid")) == [7, 50, 50]


def test_a_library_that_is_loaded_later(culprit, calls, compile_program, tmp_path):
    shutil.copy(compile_program(CALLS, "-shared", "-fPIC"), tmp_path / "libplugin.so")
    culprit("record", *probes("libplugin", "leaf"), "--", calls, "plugin", 25)
    assert endings(culprit, TRACE) == {("leaf", "return"): 25}
    assert "never loaded" in culprit.error("record", *probes("libplugin", "leaf"), "--", calls, "storm")


def test_two_recordings_of_a_running_process_whose_file_is_gone(culprit, calls, server):
    calls.unlink()
    recorders = [start_recording(culprit, server, trace, *probes("calls", *SHAPES)) for trace in ("a", "b")]
    work(server)
    for recorder, trace in zip(recorders, "ab"):
        recorder.terminate()
        assert recorder.wait() == 0
        check_shapes(culprit, trace, 100)
    work(server)


@pytest.mark.parametrize("function, probed_byte", [("pushes_later", 5), ("loops_later", 0)])
def test_an_entry_is_probed_where_that_is_cheapest(culprit, calls, server, function, probed_byte):
    offset = int(re.search(rf"(\w+) t {function}", subprocess.check_output(["nm", calls], text=True))[1], 16)
    base = int(Path(f"/proc/{server.pid}/maps").read_text().split("-")[0], 16)
    recorder = start_recording(culprit, server, TRACE, *probes("calls", function))
    with open(f"/proc/{server.pid}/mem", "rb") as memory:
        memory.seek(base + offset)
        assert memory.read(6).index(0xcc) == probed_byte
    recorder.terminate()
    recorder.wait()


def test_a_jump_past_a_functions_first_instruction_is_no_call_of_it(culprit, calls):
    culprit("record", *probes(calls, "join[se]*_*"), "--", calls, "joins")
    assert endings(culprit, TRACE) == {("joins_near", "return"): 1, ("joins_far", "return"): 1}


def test_another_process_of_the_same_file_is_not_touched(culprit, calls, server):
    recorder = culprit.start("record", *probes(calls, "leaf", "descend"), "--", calls, "serve", 10,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    recorder.stdout.read(1)
    work(server)
    work(recorder)
    recorder.communicate()
    assert endings(culprit, TRACE) == {("leaf", "return"): 40, ("descend", "return"): 40}
    assert "[uprobes]" not in Path(f"/proc/{server.pid}/maps").read_text()
    late = culprit.error("record", *probes(calls, "leaf"), "--", "sh", "-c", "./calls storm; true")
    assert "missed the first moments of new processes" in late


def test_every_call_is_a_row_or_a_stated_loss(culprit, server):
    recorder = start_recording(culprit, server, TRACE, "--buffer-size", "64K", *probes("calls", "leaf"))
    recorder.send_signal(signal.SIGSTOP)
    for _ in range(5):
        work(server)
    recorder.send_signal(signal.SIGCONT)
    recorder.terminate()
    recorder.wait()
    info = culprit.json("info", TRACE)
    lost = re.search(r"([\d,]+) events were lost: they were calls of leaf", "\n".join(info["warnings"]))
    assert info["tables"]["calls"] + int(lost[1].replace(",", "")) == 5 * 400


def test_a_call_that_hangs_is_there_after_the_recorder_is_killed(culprit, calls):
    recorder = culprit.start("record", *probes(calls, "serve"), "--", calls, "serve",
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    recorder.stdout.read(1)
    deadline = time.monotonic() + 60
    while "running" not in culprit("sql", TRACE, "select ended from calls", status=None).stdout:
        assert recorder.poll() is None and time.monotonic() < deadline
        time.sleep(0.1)
    recorder.kill()
    recorder.communicate()
    assert by_function(culprit)["serve"]["duration_ms"] > 0


def test_usdt_markers_become_events(culprit, calls):
    culprit("record", "--usdt", "calls:shop:sale:uds", "--usdt", "calls:*:*", "--", calls, "markers", 3)
    check_markers(culprit, TRACE)


@pytest.mark.parametrize("flag", ["-pie", "-no-pie"])
def test_a_markers_string_is_read_though_its_page_was_never_touched(culprit, compile_program, flag):
    program = compile_program("tests/probes/programs/constants.c", flag)
    assert "warning" not in culprit("record", "--usdt", f"{program}:app:state:s", "--", program).stderr
    rows = culprit.sql(TRACE, "select fields ->> 'arg0' as text from events order by time_ms")
    assert [row["text"] for row in rows] == ["starting", "done", None]


@pytest.mark.parametrize("option, value, status, message", [
    ("--probe", "calls:desend", 1, "did you mean 'descend'"),
    ("--probe", "calls:zebra_*", 1, "no function matches 'zebra_*'"),
    ("--probe", "calls:holds_data", 1, "cannot be probed safely"),
    ("--probe", "libabsent:leaf", 1, "cannot find a program or library named libabsent"),
    ("--probe", "./many.so:*", 1, "the limit is 500"),
    ("--probe", "./many.so:chosen", 1, "only picks a version"),
    ("--probe", "shop::sell", 2, "is not BINARY:GLOB"),
    ("--usdt", "calls:shop:refund", 1, "it has shop:sale, shop:closed"),
    ("--usdt", "calls:shop:sale:q", 2, "not one of d, u, x or s"),
])
def test_a_bad_request_fails_before_the_command_runs(culprit, calls, tmp_path, option, value, status, message):
    if "many" in value:
        functions = "".join(f".type f{i}, @function\nf{i}: ret\n.size f{i}, 1\n" for i in range(501))
        source = functions + ".type chosen, @gnu_indirect_function\nchosen: ret\n.size chosen, 1\n"
        subprocess.run(["gcc", "-shared", "-xassembler", "-Wa,--noexecstack", "-o", tmp_path / "many.so", "-"],
                       input=source.encode(), check=True)
    assert message in culprit.error("record", option, value, "--", "touch", "ran", status=status)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("functions", [["probed"], ["inner", "probed"]])
def test_a_sample_within_a_probes_trap_has_the_probed_functions_stack(culprit, compile_program, functions):
    program = compile_program("tests/probes/programs/packed.c", "-Os", "-fcf-protection=none")
    culprit("record", "--profile", "cpu", "--interval", "0.125ms", *probes(program, *functions), "--", program, 30_000)
    paths = [re.findall(r"BROKEN|(?<=packed!)[^;]+", row["stack"])
             for row in culprit.sql(TRACE, "select stack from cpu where stack like '%int3%'")]
    wrong = [path for path in paths if path != ["_start", "main", "probed", "inner"][:len(path)]]
    assert len(paths) > 100 and len(wrong) <= 2, wrong  # a probe's first hit on each CPU is not known as one

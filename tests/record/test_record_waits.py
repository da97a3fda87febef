"""The waits profile, and the report that follows wakers."""
import os
import re
import shutil
import subprocess

import pytest

import activity_checks as checks
from recording import FILE, despite_stalls, needs_root, wait_until


@pytest.fixture(scope="session")
def waiter(compile_program):
    return compile_program(checks.WAITER)


@pytest.fixture
def hung(spawn, waiter):
    """Starts a process, and returns once one of its threads is stuck on a lock."""
    def start(program=waiter, **options):
        process = spawn(program, "hang", stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        process.stdout.read(1)
        return process

    return start


def has_open_lock(culprit, trace):
    done = culprit("sql", trace, "select count(*) from waits where open and stack like '%get_stuck%need_lock%'",
                   "--format", "csv", status=None)
    return done.stdout.split()[-1:] == ["1"]


@needs_root
@despite_stalls
def test_a_mutex_wait_has_both_stacks_and_leads_to_the_work_behind_it(culprit, waiter):
    culprit("record", "--profile", "cpu,waits", "--", waiter, "chain", 500)
    checks.check_lock_chain(culprit, FILE, 500)
    checks.check_lives_are_covered(culprit, FILE)
    text = culprit("wakers", FILE, "--reason", "lock").stdout
    assert all(word in text for word in ("need_lock", "hold_lock", "feeder", "waiter!work"))
    assert "no wait" in culprit.error("wakers", FILE, "--thread", "nobody")


@needs_root
@despite_stalls
def test_wall_time_comes_to_each_threads_lifetime(culprit, waiter):
    culprit("record", "--profile", "cpu,waits", "--", waiter, "chain", 300)
    for thread in culprit.sql(FILE, "select tid, end_ms - start_ms ms from threads where process = 'waiter'"):
        total = culprit.json("top", FILE, "--of", "wall", "--thread", thread["tid"])["total"]
        assert total == pytest.approx(thread["ms"], rel=0.1)


@needs_root
@despite_stalls
def test_a_sleeper_that_moves_between_cpus_has_every_wait_and_no_bystander_is_blamed(culprit, waiter):
    culprit("record", "--profile", "waits", "--", waiter, "wander", 10)
    naps = checks.check_wandering_sleeper(culprit, FILE)
    assert len(naps) == 10 and min(naps) >= 19.5
    checks.check_lives_are_covered(culprit, FILE)
    assert "timer or interrupt" in culprit("wakers", FILE, "--reason", "sleep").stdout


@needs_root
@despite_stalls
def test_a_storm_keeps_its_counts_and_says_what_was_thinned(culprit, waiter):
    printed = culprit("record", "--profile", "waits", "--", waiter, "storm", 20_000).stdout.splitlines()[0]
    warnings = checks.check_storm(culprit, FILE, printed)
    assert any("kernel frames of brief waits" in warning for warning in warnings)
    checks.check_lives_are_covered(culprit, FILE)
    seldom, often = (culprit.json("top", FILE, "--of", "waits", "--weight", "count", "--include", name)["total"]
                     for name in ("ask_seldom", "ask_often"))
    assert seldom / (seldom + often) == pytest.approx(0.25, abs=0.02)


@needs_root
@despite_stalls
def test_a_storm_goes_on_through_a_brief_lull(culprit, waiter):
    bursts = f"for burst in 1 2 3 4 5 6; do {waiter} storm 300; sleep 0.15; sleep 0.15; done"
    culprit("record", "--profile", "waits", "--", "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", bursts)
    info = culprit.json("info", FILE)
    [borrowed] = re.findall(r"([\d,]+) events have the stack of a like event", " ".join(info["warnings"]))
    assert int(borrowed.replace(",", "")) > 0.55 * info["tables"]["waits"]


@needs_root
@despite_stalls
def test_a_poll_is_named_for_what_ended_it(culprit, waiter):
    culprit("record", "--profile", "waits", "--", waiter, "poll")
    checks.check_polled_socket(culprit, FILE)


@needs_root
@despite_stalls
def test_a_thread_that_exits_right_after_its_wait_keeps_it_and_wakes_its_parent(culprit, waiter):
    culprit("record", "--profile", "waits", "--", waiter, "child")
    [nap] = checks.waits_in(culprit, FILE, "nap", "reason = 'sleep'")
    [parent] = checks.waits_in(culprit, FILE, "await_child", "reason = 'child'")
    assert nap["wait_ms"] >= 99 and parent["waker_tid"] == nap["tid"]
    checks.check_lives_are_covered(culprit, FILE)


@needs_root
def test_a_thread_that_was_already_blocked_has_its_stack(culprit, hung):
    culprit("record", "--profile", "waits", "--pid", hung().pid, "--duration", "100ms")
    assert checks.check_hang(culprit, FILE)["time_ms"] == 0
    checks.check_lives_are_covered(culprit, FILE)


@needs_root
def test_a_hang_shows_after_the_recorder_is_killed(culprit, spawn, waiter):
    recorder = spawn(*culprit.command("record", "--profile", "waits", "--", waiter, "hang"), cwd=culprit.folder,
                     stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    wait_until(lambda: has_open_lock(culprit, FILE))
    recorder.kill()
    recorder.wait()
    assert checks.check_hang(culprit, FILE)["time_ms"] > 0


@needs_root
def test_a_hang_outlives_the_ring_and_a_wait_from_before_the_start_is_marked(named, hung):
    process = hung()
    named("start", "--profile", "waits", "--pid", process.pid, "--keep", "1s")
    named("mark", "early")

    def has_wrapped():
        named("save", FILE)
        return "marks" not in [name for name, rows in named.json("info", FILE)["tables"].items() if rows]

    wait_until(has_wrapped)
    checks.check_hang(named, FILE)
    process.stdin.close()
    process.wait()
    named("stop", FILE)
    assert named.sql(FILE, "select open from waits where reason = 'pipe'") == [{"open": 1}]


@needs_root
def test_a_wait_that_never_ends_fires_a_trigger(culprit, waiter):
    reader, writer = os.pipe()
    culprit("record", "--profile", "waits", "--stop-when", "wait:lock>200ms", "--kill", "--", waiter, "hang",
            stdin=reader)
    os.close(reader)
    os.close(writer)
    assert checks.check_hang(culprit, FILE)["wait_ms"] > 200
    assert culprit.sql(FILE, "select text from marks") == [{"text": "trigger: wait:lock>200ms"}]


@despite_stalls
def test_without_privileges_waits_have_their_times(culprit, public, as_user, waiter):
    done = culprit("record", "--profile", "waits", "--", shutil.copy(waiter, public), "wander", 5, **as_user)
    assert "stacks, reasons and wakers need root" in done.stderr
    naps = culprit.sql(FILE, "select * from waits where thread = 'waiter' and reason = 'unknown' and wait_ms >= 19")
    assert len(naps) >= 5 and {nap["stack"] for nap in naps} == {"[waiting; stacks need root]"}
    checks.check_lives_are_covered(culprit, FILE)


def test_without_privileges_a_thread_that_was_already_blocked_shows(culprit, public, as_user, waiter, hung):
    process = hung(shutil.copy(waiter, public), **as_user)
    culprit("record", "--profile", "waits", "--pid", process.pid, "--duration", "100ms", **as_user)
    [stuck] = culprit.sql(FILE, "select * from waits where thread = 'stuck'")
    assert stuck["time_ms"] == 0 and stuck["wait_ms"] >= 100 and stuck["open"] == 1

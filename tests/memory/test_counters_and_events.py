"""The counters and memory profiles, --event, and the list of profiles."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from memory_answers import MB, check_hard_faults, check_mappings, check_page_fault_samples
from recording import FILE, needs_root, wait_until


def readings(culprit, name, where="process = 'touch_memory'"):
    done = culprit("sql", FILE, f"select time_ms, value from counters where name = '{name}' and {where} order by 1",
                   "--format", "csv", status=None)
    return [tuple(map(float, line.split(","))) for line in done.stdout.split()[1:]]


def integral(rates):
    """Of a rate a second, from time 0."""
    return sum(rate * (time - before) / 1000 for (before, _), (time, rate) in zip([(0, 0), *rates], rates))


def test_a_trigger_can_name_every_counter_that_is_recorded_or_documented(culprit):
    culprit("record", "--profile", "counters", "--counter-interval", "25ms", "--", "sleep", "0.3")
    recorded = {row["name"] for row in culprit.sql(FILE, "select distinct name from counters")}
    manual = (Path(__file__).parents[2] / "docs/counters.md").read_text().split("## Interrupts")[0]
    documented = set(re.findall(r"`([a-z.]+)`", " ".join(re.findall(r"^\|([^|]*)", manual, re.M))))
    assert "memory.resident" in recorded & documented
    culprit("record", *(f"--stop-when=counter:{name}>1e30" for name in recorded | documented), "--", "true")


def test_a_process_s_counters_match_what_it_did(culprit, touch_memory, piped):
    recorder = piped(culprit.command("record", "--profile", "counters", "--counter-interval", "50ms", "--",
                                     touch_memory, "hold"), cwd=culprit.folder)
    assert recorder.stdout.read(1) == b"."
    wait_until(lambda: (cpu := readings(culprit, "cpu")) and cpu[-1][1] == 0 and integral(cpu) > 15)
    recorder.stdin.close()
    assert recorder.wait() == 0

    def peak(name):
        return max(value for _, value in readings(culprit, name))

    assert 64 < peak("memory.resident") / MB < 70 and 64 < peak("memory.committed") / MB < 70
    assert 320 < peak("memory.virtual") / MB < 330 and peak("threads") == 1 and peak("handles") >= 4
    assert integral(readings(culprit, "io.write")) == pytest.approx(8 * MB, rel=0.3)
    assert integral(readings(culprit, "cpu")) == pytest.approx(20, rel=0.3)  # 0.2 s at 100%
    machine = {row["name"]: row for row in culprit.sql(FILE, """select name, min(value) low, max(value) high
                                                                from counters where pid is null group by 1""")}
    assert 0 <= machine["cpu"]["low"] and 0 < machine["cpu"]["high"] <= 100 and machine["switches"]["high"] > 0
    assert 0 < machine["memory.available"]["high"] < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")


def test_any_counter_can_stop_a_recording(culprit, touch_memory, piped):
    trigger = "counter:memory.resident>60MB"
    recorder = piped(culprit.command("record", "--stop-when", trigger, "--kill", "--", touch_memory, "hold"),
                     cwd=culprit.folder)
    assert recorder.wait(timeout=60) == 0
    assert culprit.sql(FILE, "select text from marks") == [{"text": f"trigger: {trigger}"}]


@needs_root
def test_mappings_are_split_as_they_are_unmapped_and_hard_faults_name_their_file(culprit, touch_memory):
    path = culprit.folder.resolve() / "cold file"
    culprit("record", "--profile", "memory", "--", touch_memory, "mappings", path)
    check_mappings(culprit, FILE)
    if subprocess.check_output(["stat", "-f", "-c", "%T", path], text=True).strip() in ("tmpfs", "overlayfs"):
        pytest.skip("this folder's files are not plainly on a disk")
    check_hard_faults(culprit, FILE, str(path))


@needs_root
def test_counters_are_sampled_and_set_side_by_side(culprit, touch_memory):
    culprit("record", "--event", "page-faults/1,Minor_Faults/1", "--", touch_memory, "touch")
    check_page_fault_samples(culprit, FILE)
    heaviest = culprit.rows("top", FILE, "--of", "samples", "--weight", "page_faults")[0]
    assert (heaviest["name"], heaviest["exc"]) == ("touch_memory!touch_pages", 3000)


@needs_root
def test_a_sample_stands_for_its_period(culprit, touch_memory):
    culprit("record", "--event", "page-faults/100", "--", touch_memory, "touch")
    rows = culprit.sql(FILE, "select period from samples where function = 'touch_pages'")
    assert {row["period"] for row in rows} == {100} and 10 <= len(rows) <= 50  # other processes share the counter


@needs_root
@pytest.mark.parametrize("stacks", [[], ["--event-stacks"]])
def test_a_tracepoint_has_its_fields_and_a_stack_if_asked(culprit, touch_memory, stacks):
    culprit("record", "--event", "sched:sched_process_ex*", *stacks, "--", touch_memory, "touch")
    started, ended = culprit.sql(FILE, """select provider, name, pid, stack, fields->>'filename' file,
                                          fields->>'pid' its_pid from events order by time_ms""")
    assert (started["provider"], started["name"], started["file"]) == ("sched", "sched_process_exec", str(touch_memory))
    assert ended["name"] == "sched_process_exit" and ended["its_pid"] == started["its_pid"] > 0
    if stacks:
        assert ";libc.so.6!exit;" in ended["stack"] and ended["stack"].endswith("vmlinux!do_exit")
    else:
        assert not ended["stack"]


@needs_root
@pytest.mark.parametrize("event, message", [
    ("sched:sched_swich", "did you mean sched:sched_switch?"),
    ("cycels", "did you mean cycles?"),
    ("zzz", "SYSTEM:NAME"),
    ("page-faults/0", "the period is a count"),
    ("page-faults,page-faults/7", "named twice"),
])
def test_a_wrong_event_is_refused_before_the_command_runs(culprit, event, message):
    assert message in culprit.error("record", "--event", event, "--", "touch", "ran", status=2)
    assert not (culprit.folder / "ran").exists()


def test_profiles_are_listed_with_whether_they_work(culprit):
    rows = {row["name"]: row for row in culprit.rows("profiles")}
    assert {"cpu", "memory", "heap", "heap-exact", "counters", "interrupts", "power"} <= rows.keys()
    assert all(row["cost"] and row["description"] and row["available"] == (not row["reason"]) for row in rows.values())
    assert rows["counters"]["available"] and rows["memory"]["available"] == (os.geteuid() == 0)

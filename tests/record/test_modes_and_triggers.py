"""Rings, dated files, appending and limits, and the conditions that stop or save a recording."""
import base64
import os
import subprocess
import time

import pytest

from recording import FILE, ROOT, cpu_ms, has_begun, needs_root, stacks, time_under, wait_until

pytestmark = needs_root
KB = 1024


def marks(culprit, trace):
    return [row["text"] for row in culprit.sql(trace, "select text from marks")]


def test_a_ring_keeps_its_last_stretch_complete_in_itself(named, server):
    target = server(ms=60)
    for name, place in (("disk", []), ("memory", ["--in-memory"])):
        named("start", "--name", name, "--pid", target.pid, "--keep", "1s", *place)
        named("mark", "--name", name, "old")
    target.work()

    def has_wrapped(name):
        named("save", "--name", name, f"{name}.culprit")
        return "marks" not in named.json("info", f"{name}.culprit")["tables"] or not marks(named, f"{name}.culprit")

    time.sleep(1)
    for name in ("disk", "memory"):
        wait_until(lambda: has_wrapped(name))
    target.work()
    target.end()
    for name in ("disk", "memory"):
        named("stop", "--name", name)
        trace = f"{name}.culprit"
        assert named.json("info", trace)["duration_ms"] >= 1000 and not named.json("info", trace)["truncated"]
        assert time_under(stacks(named, trace), "tasks!work") > 0
        assert named.sql(trace, "select name from processes") == [{"name": "tasks"}]
        assert named.sql(trace, "select path from modules where name = 'libc.so.6'")


@pytest.mark.unsanitized
def test_size_limits_hold(named, server):
    """Marks that cannot be compressed stand in for a long recording."""
    target = server()
    named("start", "--name", "ring", "--pid", target.pid, "--max-size", "64KB")
    named("start", "--name", "capped", "--pid", target.pid, "--stop-at-size", "64KB", "-o", "capped.culprit")
    for number in range(16):
        text = f"{number} {base64.b64encode(os.urandom(6000)).decode()}"
        for name in ("ring", "capped"):
            named("mark", "--name", name, text, status=None)
            named("save", "--name", name, "/dev/null", status=None)
        assert (named.folder / "state/ring.culprit").stat().st_size <= 64 * KB
    assert "reached 64" in wait_until(lambda: named.rows("status", "--name", "capped", status=None)[0]["ending"])
    named("stop", "--name", "ring")
    for name, has_first in (("ring", False), ("capped", True)):
        assert 16 * KB < (named.folder / f"{name}.culprit").stat().st_size <= 64 * KB
        numbers = [int(text.split()[0]) for text in marks(named, f"{name}.culprit")]
        assert (0 in numbers, 15 in numbers) == (has_first, not has_first)
        assert not named.json("info", f"{name}.culprit")["truncated"]


@pytest.mark.unsanitized
def test_dated_files_are_each_complete_and_only_so_many_stay(culprit, split):
    recorder = culprit.start("record", "--rotate-every", "1s", "--max-files", 2, "--on-save", 'echo "$1" >> saved',
                             "-o", "part.culprit", "--", split, 600, stderr=subprocess.DEVNULL)
    saved = culprit.folder / "saved"
    wait_until(lambda: saved.exists() and len(saved.read_text().split()) >= 2)
    recorder.terminate()
    recorder.wait(60)
    parts = sorted(path.name for path in culprit.folder.glob("part-*.culprit"))
    assert parts == sorted(saved.read_text().split())[-2:]
    assert time_under(stacks(culprit, parts[0]), "split!main") > 0.9 * cpu_ms(culprit, parts[0]) > 0
    assert not any(culprit.json("info", part)["truncated"] for part in parts)


@pytest.mark.unsanitized
@pytest.mark.parametrize("limit", ["--max-size", "--rotate-size"])
def test_a_size_holds_when_half_a_second_of_rows_is_larger(culprit, limit):
    calls = 60000
    done = culprit("record", "--profile", "syscalls", limit, "64KB", "--buffer-size", "32MB", "--",
                   "dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={calls // 2}")
    files = list(culprit.folder.glob("*.culprit"))
    assert all(path.stat().st_size <= 64 * KB for path in files), done.stderr
    infos = [culprit.json("info", path) for path in files]
    assert not any(info["truncated"] or info["lost_events"] for info in infos)
    kept = sum(info["tables"].get("syscalls", 0) for info in infos)
    assert (len(files) > 1 and kept >= calls) if limit == "--rotate-size" else 1000 < kept < calls


@pytest.mark.parametrize("lingers", ["", "; sleep 1"])
@pytest.mark.parametrize("table", ["syscalls", "events"])
def test_a_backlog_is_shared_out_among_dated_files(culprit, compile_program, table, lingers):
    rows = 120000
    emitter = compile_program("tests/sdk/emitter.c", f"-I{ROOT / 'sdk'}")
    options, work = {"syscalls": (["--profile", "syscalls"], f"dd if=/dev/zero of=/dev/null bs=1 count={rows // 2}"),
                     "events": (["--provider", "Shop"], f"{emitter} threads")}[table]
    culprit("record", *options, "--rotate-size", "64KB", "--buffer-size", "64MB", "--",
            "sh", "-c", f"kill -STOP $PPID; {work}; kill -CONT $PPID{lingers}")
    files = sorted(culprit.folder.glob("*.culprit"))
    assert len(files) > 1 and max(path.stat().st_size for path in files) <= 64 * KB
    infos = [culprit.json("info", path) for path in files]
    assert sum(info["tables"].get(table, 0) + info["lost_events"] for info in infos) >= rows
    for path in files:
        [first] = culprit.sql(path, f"select min(time_ms + coalesce(duration_ms, 0)) as ms from {table}")
        assert first["ms"] is None or first["ms"] > -1


def test_a_ring_that_is_rewritten_during_a_backlog_has_no_holes(culprit, compile_program):
    """Rows come in while the file is rewritten, and with flushes this large, some segments' last flush rewrites it.
    Only the end of a backlog is kept, so it is ended at several places."""
    emitter = compile_program("tests/sdk/emitter.c", f"-I{ROOT / 'sdk'}")
    for count in range(500, 1100, 100):
        culprit("record", "--provider", "Shop", "--max-size", "64KB", "--", "sh", "-c",
                f"kill -STOP $PPID; EVENT_COUNT={count} {emitter} bulky; kill -CONT $PPID; sleep 0.2")
        kept = [row["i"] for row in culprit.sql(FILE, "select fields->>'i' as i from events order by 1")]
        assert kept[0] > 0 and kept == list(range(kept[0], count))


def test_a_ring_too_small_for_its_processes_says_so(culprit, spawn):
    idle = [spawn(os.urandom(2000).hex(), executable="cat", stdin=subprocess.PIPE) for _ in range(40)]
    pids = ",".join(str(process.pid) for process in idle)
    assert "raise --max-size" in culprit.error("record", "--max-size", "64KB", "--pid", pids, "--duration", "60s")


def test_a_burst_larger_than_the_whole_ring_is_reported_and_the_size_holds(culprit):
    lines = [f"/bin/true {os.urandom(2000).hex()}" for _ in range(40)]
    (culprit.folder / "burst").write_text("\n".join(["kill -STOP $PPID", *lines, "kill -CONT $PPID"]))
    done = culprit("record", "--max-size", "64KB", "--", "sh", "burst", status=None)
    assert "raise --max-size" in done.stderr
    assert (culprit.folder / FILE).stat().st_size <= 64 * KB


def test_append_adds_to_the_file(culprit, split, shapes):
    culprit("record", "--append", "--", split, 0.05)
    culprit("record", "--append", "--", shapes, "deep", 50, 2)
    by_stack = stacks(culprit)
    assert time_under(by_stack, "split!main") > 20 and time_under(by_stack, "shapes!main") > 20


def test_a_spike_after_a_quiet_spell_fires_once_and_its_start_is_saved(named, server):
    target = server(ms=900)
    named("start", "--pid", target.pid, "--keep", "600s", "--stop-when", "cpu > 3% for 0.5s",
          "--after", "100ms", "-o", "spike.culprit")
    time.sleep(0.8)
    named("mark", "quiet")
    assert not (named.folder / "spike.culprit").exists()
    target.work()
    assert "trigger" in wait_until(lambda: named.rows("status", status=None)[0]["ending"])
    quiet, fired = named.sql("spike.culprit", "select * from marks order by time_ms")
    [spike] = named.sql("spike.culprit", "select start_ms from threads where tid != pid")
    assert fired["text"] == "trigger: cpu > 3% for 0.5s"
    end = named.json("info", "spike.culprit")["duration_ms"]
    assert quiet["time_ms"] < spike["start_ms"] < fired["time_ms"] <= end - 100


def test_save_when_rearms_as_often_as_asked(named, server):
    named("start", "--pid", server().pid, "--save-when", "mark:slow", "--max-saves", 2, "-o", "copy.culprit")
    for expected in (1, 2, 2):
        named("mark", "fine")
        named("mark", "slow")
        named("save", "/dev/null")  # which tests the triggers
        wait_until(lambda: named.rows("status")[0]["saves"] == expected)
    named("stop")
    first, second = sorted(named.folder.glob("copy-*.culprit"))
    assert [marks(named, trace).count("trigger: mark:slow") for trace in (first, second, "copy.culprit")] == [1, 2, 2]


@pytest.mark.parametrize("condition, script", [
    ("exit:true", "sleep 0.1; /bin/true; exec sleep 600"),
    ("memory>20MB", "exec /usr/bin/python3 -c 'held = b\"x\" * 30_000_000; import time; time.sleep(600)'"),
])
def test_record_stops_on_an_exit_or_on_memory(culprit, condition, script):
    done = culprit("record", "--stop-when", condition, "--kill", "--", "sh", "-c", script)
    assert f"'{condition}' fired" in done.stderr
    assert has_begun(culprit.folder / FILE) and marks(culprit, FILE) == [f"trigger: {condition}"]


@pytest.mark.parametrize("condition, options, script", [
    ("counter:memory.resident>20000000", "", "/usr/bin/python3 -c 'held = b\"x\" * 30_000_000; input()'"),
    ("counter:queue>2", "--provider Shop", "sh -c '$EMITTER kinds; exec sleep 600'"),
    ("wait>200ms", "", "sleep 600"),
    ("span:request>1ms", "--provider Shop", "sh -c '$EMITTER request; exec sleep 600'"),
    ("event:Shop:typed", "--provider Shop", "sh -c '$EMITTER kinds; exec sleep 600'"),
], ids=["counter", "own counter", "wait", "span", "event"])
def test_rows_of_each_table_can_stop_a_recording(culprit, compile_program, condition, options, script):
    emitter = compile_program("tests/sdk/emitter.c", f"-I{ROOT / 'sdk'}")
    unmet = ["counter:memory.resident>1e15", "wait:lock>200ms"]
    unmet += ["span:request>600s", "event:Other:typed"] if options else []
    conditions = [word for each in [*unmet, condition] for word in ("--stop-when", each)]
    with culprit.start("record", *conditions, *options.split(), "--kill", "--", "sh", "-c", f"exec {script}",
                       env={"EMITTER": str(emitter)}, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL) as recorder:
        assert recorder.wait(60) == 0
    assert marks(culprit, FILE) == [f"trigger: {condition}"]

"""What gets recorded, and how a recording ends."""
import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import termios

import pytest

from recording import FILE, cpu_ms, has_begun, holds_samples, needs_root, stacks, time_under, wait_until

pytestmark = needs_root


def start_recording(culprit, *arguments, **options):
    recorder = culprit.start("record", *arguments, **{"stderr": subprocess.DEVNULL, **options})
    wait_until(lambda: has_begun(culprit.folder / FILE) or recorder.poll() is not None)
    return recorder


def test_a_pid_brings_its_later_threads_and_no_bystander(culprit, server):
    target, bystander = server(threads=3, ms=40), server()
    recorder = start_recording(culprit, "--interval", "0.25ms", "--pid", target.pid)
    target.work()
    bystander.work()
    target.end()
    assert recorder.wait(60) == 0
    assert {row["pid"] for row in culprit.sql(FILE, "select pid from processes")} == {target.pid}
    assert len(culprit.sql(FILE, "select distinct tid from cpu where tid != pid")) == 3
    assert time_under(stacks(culprit), "tasks!run_worker") == pytest.approx(120, rel=0.25)


def test_a_pid_is_recorded_until_its_children_have_exited(culprit, spawn, split):
    shell = spawn("sh", "-c", f"read line; {split} 0.4 &", stdin=subprocess.PIPE)
    recorder = start_recording(culprit, "--pid", shell.pid)
    shell.stdin.close()
    assert recorder.wait(60) == 0
    assert time_under(stacks(culprit), "split!main") > 300


def test_a_process_that_a_timer_interrupted_to_wake_the_target_is_not_listed(culprit, spawn):
    pinned = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    spawn(*pinned, "dd", "if=/dev/zero", "of=/dev/null", "bs=1")
    culprit("record", "--profile", "waits", "--", *pinned, "/usr/bin/python3", "-c",
            "import time\nfor _ in range(300): time.sleep(0.001)")
    assert culprit.sql(FILE, "select count(*) n from waits")[0]["n"] >= 300
    assert "dd" not in [row["process"] for row in culprit.sql(FILE, "select * from processes")]


def test_a_name_brings_later_processes_of_that_name(culprit, server, tasks):
    program = shutil.copy(tasks, culprit.folder / f"named{os.getpid()}-with-a-long-tail")
    first = server(program=program, ms=50)
    recorder = start_recording(culprit, "--process", program.name)
    second = server(program=program, ms=50)
    for each in (first, second):
        each.work()
    for each in (first, second):
        each.end()
    assert recorder.wait(60) == 0
    for each in (first, second):
        assert time_under(stacks(culprit, where=f"pid = {each.pid}"), f"{program.name}!work") > 20


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_any_signal_leaves_a_named_trace_and_the_target_running(culprit, spawn, split, ending):
    target = spawn(split, 600)
    recorder = start_recording(culprit, "--pid", target.pid)
    wait_until(lambda: holds_samples(culprit, FILE, 20) and "split!parse_request" in culprit("top", FILE).stdout)
    recorder.send_signal(ending)
    assert recorder.wait(60) == (-ending if ending == signal.SIGKILL else 0)
    assert culprit.json("info", FILE)["truncated"] == (ending == signal.SIGKILL)
    assert time_under(stacks(culprit), "split!parse_request") >= 10
    assert target.poll() is None


def test_a_duration_finishes_the_file_and_leaves_the_command_to_end(culprit):
    recorder = start_recording(culprit, "--duration", "100ms", "--", "sh", "-c", "read line; exit 7",
                               stdin=subprocess.PIPE)
    wait_until(lambda: not culprit.json("info", FILE)["truncated"])
    assert recorder.poll() is None
    recorder.communicate(b"\n", timeout=60)
    assert recorder.returncode == 7


def test_a_terminal_gets_a_status_line_and_its_ctrl_c_finishes_the_file(culprit, split):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    recorder = subprocess.Popen(["setsid", "--ctty", "--wait", *culprit.command("record", "--", split, 600)],
                                cwd=culprit.folder, stdin=terminal, stdout=terminal, stderr=terminal,
                                env={**culprit.env, "TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while b"Ctrl-C stops" not in shown:
        shown += os.read(screen, 4096)
    assert "another recording is writing" in culprit.error("record", "--", "true")
    os.write(screen, b"\x03")
    assert recorder.wait(60) == 128 + signal.SIGINT
    os.close(screen)
    assert not culprit.json("info", FILE)["truncated"]


def test_kill_ends_the_command_with_success(culprit, split):
    culprit("record", "--duration", "200ms", "--kill", "--", split, 600)
    [process] = culprit.sql(FILE, "select pid from processes")
    assert not os.path.exists(f"/proc/{process['pid']}")
    assert culprit.json("info", FILE)["duration_ms"] >= 200


def test_an_interrupt_reaches_the_command(culprit, split):
    recorder = start_recording(culprit, "--", split, 600)
    recorder.send_signal(signal.SIGTERM)
    assert recorder.wait(60) == 128 + signal.SIGTERM
    assert not culprit.json("info", FILE)["truncated"]


def test_a_delay_skips_the_warm_up(culprit, split, shapes):
    script = f"{shapes} deep 5 1; touch warm; read line; {split} 0.1"
    recorder = start_recording(culprit, "--delay", "1s", "--", "sh", "-c", script, stdin=subprocess.PIPE)
    was_warm = (culprit.folder / "warm").exists()
    recorder.communicate(b"\n", timeout=60)
    assert cpu_ms(culprit, where="process = 'split'") > 50
    assert not was_warm or not culprit.sql(FILE, "select pid from processes where name = 'shapes'")
    assert not culprit.sql(FILE, "select time_ms from cpu where time_ms < 0")


def test_a_command_that_ends_during_the_delay_is_a_failure(culprit):
    assert "--delay" in culprit.error("record", "--delay", "60s", "--", "true")
    assert not (culprit.folder / FILE).exists()


def test_the_command_inherits_nothing_of_the_recorder(culprit):
    script = "ls /proc/self/fd; grep -E 'SigBlk|SigIgn' /proc/self/status; ulimit -n; ulimit -l; nice"
    unrecorded = subprocess.check_output(["sh", "-c", script], text=True)
    assert culprit("record", "--", "sh", "-c", script).stdout == unrecorded


@pytest.mark.parametrize("limit", ["full disk", "file size limit"])
def test_running_out_of_room_keeps_what_was_written(culprit, split, limit):
    record = f"{culprit.path} record --interval 0.125ms --kill -o small/{FILE} -- {split} 600"
    setup = "mount -t tmpfs -o size=40k none small" if limit == "full disk" else "ulimit -f 60"
    script = f"mkdir small; {setup}; {record}; status=$?; cp small/* .; exit $status"
    done = subprocess.run(["unshare", "--mount", "sh", "-c", script], cwd=culprit.folder, capture_output=True,
                          text=True, timeout=120)
    assert done.returncode == 1
    assert any(cause in done.stderr for cause in ("disk is nearly full", "No space left", "File too large"))
    assert culprit.json("info", FILE)["truncated"]
    assert time_under(stacks(culprit), "split!parse_request") > 10


def test_attaching_to_something_idle_fails_in_one_line_as_its_reports_do(culprit, spawn):
    idle = spawn("sleep", 600)
    idle.send_signal(signal.SIGSTOP)
    os.waitpid(idle.pid, os.WUNTRACED)
    [line] = culprit.error("record", "--pid", idle.pid, "--duration", "50ms").splitlines()
    assert "nothing was recorded" in line and "--profile cpu,waits" in line
    for report in ("top", "tree", "hotpath", "flame", "callers --focus main", "source --focus main", "why"):
        [line] = culprit.error(*report.split()).splitlines()
        assert "empty" in line
    assert culprit.json("info", FILE)["lost_events"] == 0


def test_a_command_prints_nothing_into_a_recording_on_standard_output(culprit, split):
    done = culprit("record", "-o", "-", "--", "sh", "-c", f"echo hello; {split} 0.02", encoding=None)
    (culprit.folder / FILE).write_bytes(done.stdout)
    assert b"hello" in done.stderr and not culprit.json("info", FILE)["truncated"]


def test_the_suggested_command_works_as_it_is_printed(culprit):
    done = culprit("record", "--profile", "heap-exact", "-o", "-it's 茶.culprit", "--", "ls")
    words = shlex.split(re.search("Next: culprit (.*?)    ", done.stderr)[1])
    assert words[:3] == ["top", "--of", "heap"] and culprit.rows(*words)


@pytest.mark.unsanitized
@pytest.mark.parametrize("namespace, target, cure", [
    ("--pid", "--pid 1", "--mount-proc"), ("--time --monotonic 5000", "-- true", "record from the host"),
])
def test_a_namespace_that_would_give_wrong_results_is_refused(culprit, namespace, target, cure):
    if subprocess.run(["unshare", "--fork", *namespace.split(), "true"]).returncode != 0:
        pytest.skip("the kernel has no such namespace")
    done = subprocess.run(["unshare", "--fork", *namespace.split(), *culprit.command("record", *target.split())],
                          cwd=culprit.folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and cure in done.stderr


def test_a_process_that_the_command_leaves_running_is_pointed_out(culprit):
    done = culprit("record", "--", "sh", "-c", "sleep 600 > /dev/null 2>&1 & echo $!")
    os.kill(int(done.stdout), signal.SIGKILL)
    assert f"--pid {int(done.stdout)}" in done.stderr


@pytest.mark.unsanitized
def test_the_status_line_and_the_commands_output_leave_each_other_whole(culprit):
    def tmux(*arguments):
        return subprocess.check_output(["tmux", "-S", "socket", "-f", "/dev/null", *arguments], cwd=culprit.folder,
                                       text=True)

    def screen_with(text):
        return wait_until(lambda: text in (screen := tmux("capture-pane", "-p")) and screen.splitlines())

    script = "seq 30; printf 'Name: '; read name; seq 30; echo hello $name; read go"
    tmux("new-session", "-d", "-x", "100", "-y", "20",
         shlex.join(culprit.command("record", "--", "sh", "-c", script)) + "; seq 100 119; read go")
    try:
        screen_with("Name:")
        *above, status = screen_with("Ctrl-C stops")
        assert above[-2:] == ["30", "Name:"] and status.startswith("Recording: ")
        tmux("send-keys", "you", "Enter")
        assert screen_with("hello")[:18] == [*map(str, range(14, 31)), "hello you"]
        tmux("send-keys", "Enter")
        assert screen_with("119") == [*map(str, range(101, 120)), ""]
    finally:
        tmux("kill-server")

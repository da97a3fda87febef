"""live: the stream of JSON lines, and the view in a real terminal."""
import json
import os
import re
import select
import shlex
import shutil
import signal
import socket
import subprocess
import threading

import pytest

from recording import cpu_ms, needs_root, wait_until

pytestmark = needs_root
HOSTILE = "火焰\033[2J\033]0;x\a"


def test_the_stream_holds_every_row_of_the_file_with_its_names(named, split):
    with (named.folder / "lines").open("w+") as lines, (named.folder / "notes").open("w") as notes:
        assert named.start("live", "-o", "all.culprit", "--", "sh", "-c", f"echo hello; exec {split} 0.3",
                           stdout=lines, stderr=notes).wait() == 0
        lines.seek(0)
        streamed = [row for row in map(json.loads, lines) if row["table"] == "cpu"]
    saved = named.sql("all.culprit", "select time_ms, tid, stack from cpu")
    assert len(saved) > 100 and "hello" in (named.folder / "notes").read_text()
    assert sorted((round(row["time_ms"], 3), row["tid"], row["stack"]) for row in streamed) == sorted(
        (round(row["time_ms"], 3), row["tid"], row["stack"]) for row in saved)


def test_rows_that_are_written_while_the_last_names_are_awaited_are_streamed_too(named, compile_program):
    program = compile_program("examples/split.c", "-g0")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}", "DEBUGINFOD_TIMEOUT": "2",
               "DEBUGINFOD_RETRY_LIMIT": "0", "no_proxy": "127.0.0.1"}
        streamed = named("live", "-o", "all.culprit", "--table", "cpu", "--", program, 0.1, env=env).stdout
    assert len(streamed.splitlines()) == len(named.sql("all.culprit", "select time_ms from cpu")) > 50


def test_its_own_recording_leaves_nothing_behind(named, split):
    assert "split!parse_request" in named("live", "--format", "text", "--", split, 0.2).stdout
    assert named.rows("status", status=1) == [] and list(named.folder.glob("*.culprit")) == []
    assert "no recording named absent" in named.error("live", "--name", "absent")


def test_options_that_would_do_nothing_are_named(named):
    assert "as it is" in named.error("live", "--name", "web", "--interval", "5ms", status=2)
    assert "leave out" in named.error("live", "--table", "cpu", "--format", "text", "--", "true", status=2)
    notes = named("live", "--table", "cpu,cups,files,events,marks,modules", "--", "sleep", 0.6).stderr
    assert re.findall(r"no (\w+) table", notes) == ["cups", "files"]


def test_a_named_recording_is_followed_across_segments(named, server):
    target = server(ms=60)
    named("start", "--name", "web", "--pid", target.pid, "--keep", "1s")
    rows = []
    with named.start("live", "--name", "web", "--table", "cpu,marks", stdout=subprocess.PIPE) as live:
        reader = threading.Thread(target=lambda: rows.extend(map(json.loads, live.stdout)))
        reader.start()
        wait_until(lambda: named("mark", "--name", "web", HOSTILE) and rows)
        named("start", "--name", "whole", "--pid", target.pid)
        for _ in range(3):
            count = len(rows)
            target.work()
            wait_until(lambda: len(rows) > count)
        named("stop", "--name", "web")
        reader.join()
    named("stop", "--name", "whole")
    assert live.returncode == 0 and rows[0]["text"] == HOSTILE
    assert {row["table"] for row in rows} == {"cpu", "marks"}
    assert sum(row.get("weight_ms", 0) for row in rows) == pytest.approx(cpu_ms(named, "whole.culprit"), rel=0.25)


def test_a_recorder_that_dies_is_a_failure(named, server):
    named("start", "--pid", server().pid)
    with named.start("live", stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as live:
        wait_until(lambda: named("mark", "here") and select.select([live.stdout], [], [], 0)[0])
        os.kill(named.rows("status")[0]["pid"], signal.SIGKILL)
        assert "broke off" in live.communicate()[1] and live.returncode == 1


class Terminal:
    """A tmux server of the test's own."""

    def __init__(self, culprit):
        self.culprit = culprit

    def __call__(self, *arguments):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", "tmux", *map(str, arguments)], check=True,
                              cwd=self.culprit.folder, env={**self.culprit.env, "LC_ALL": "C.UTF-8"},
                              capture_output=True, encoding="utf-8").stdout

    def open(self, *arguments):
        command = shlex.join(["sh", "-c", 'echo $$ > pid; exec "$@"', "sh", *self.culprit.command(*arguments)])
        self("new-session", "-d", "-x", 100, "-y", 30, "sh", "-c",
             f"stty -g > before; {command}; stty -g > after; echo left; exec cat")

    def wait_for(self, *texts):
        wait_until(lambda: all(map(self("capture-pane", "-p").__contains__, texts)), seconds=30)

    def check_restored(self):
        self.wait_for("left")
        assert (self.culprit.folder / "before").read_text() == (self.culprit.folder / "after").read_text()
        assert self("display", "-p", "#{alternate_on}#{cursor_flag}#{wrap_flag}") == "011\n"


@pytest.fixture
def terminal(named):
    tmux = Terminal(named)
    yield tmux
    tmux("kill-server")


def test_the_view_drills_in_pauses_saves_and_resizes(named, terminal, split):
    terminal.open("live", "--window", "60s", "--", shutil.copy(split, named.folder / HOSTILE), 0.3)
    terminal.wait_for("ENDED", "Running now", "火焰\\x1b[2J\\x1b]0;x\\x07!parse_request")
    assert terminal("display", "-p", "#{pane_title}") != "x\n"
    terminal("send-keys", "Space", "Enter")
    terminal.wait_for("PAUSED", "All > process", "Thread")
    terminal("send-keys", "Down", "Enter")
    terminal.wait_for("Called by", "!serve")
    terminal("send-keys", "Left", "Escape", "s")
    terminal.wait_for("Running now", "saved live-")
    [saved] = named.folder.glob("live-*.culprit")
    assert cpu_ms(named, saved) > 100
    terminal("resize-window", "-x", 20, "-y", 12)
    wait_until(lambda: re.fullmatch(r"ENDED.*(\n.*){10}\nsaved live-.{9}\n", terminal("capture-pane", "-p")), 20)
    terminal("send-keys", "q")
    terminal.check_restored()
    assert named.rows("status", status=1) == []


def test_a_short_terminal_shows_the_rows_that_can_be_chosen(terminal, split):
    terminal.open("live", "--window", "60s", "--", split, 0.3)
    terminal.wait_for("ENDED")
    terminal("resize-window", "-x", 100, "-y", 9)
    terminal.wait_for("Running now (1 of", "split\n   Self", "split!parse_request", "q quit")
    terminal("resize-window", "-x", 100, "-y", 5)
    terminal.wait_for("Process\n", "split\nq quit")
    terminal("send-keys", "Down")
    terminal.wait_for("split!parse_request\nq quit")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGABRT])
def test_a_signal_restores_the_terminal_and_ends_the_recording(named, terminal, server, ending):
    terminal.open("live", "--pid", server().pid)
    terminal.wait_for("Running now")
    os.kill(int((named.folder / "pid").read_text()), ending)
    terminal.check_restored()
    wait_until(lambda: named.rows("status", status=None) == [])

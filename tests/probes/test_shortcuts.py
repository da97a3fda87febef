"""A return that is probed often is rewritten in the process, so that the kernel need not single-step it."""
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from probe_checks import endings, probes, start_recording, work

RETURNS = "tests/probes/programs/returns.c"
FUNCTIONS = {"padded", "borrows", "early", "runs_padding", "tight", "lends_padding", "lonely", "forwards"}
HAVE_ROOM = {"padded", "borrows", "early"}
CALLS_PER_ROUND = 1000
RET, SHORT_JUMP = b"\xc3", b"\xeb"

pytestmark = pytest.mark.skipif([int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] < [6, 18],
                                reason="shortcuts need Linux 6.18")


class Server(subprocess.Popen):
    def __init__(self, *command):
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.returns = {name: int(address, 16) for name, address in
                        re.findall(r"(\w+)=(\w+)", self.stdout.readline().decode())}
        self.calls = 0

    def work(self):
        work(self)
        self.calls += CALLS_PER_ROUND

    def returns_holding(self, opcode, pid=None):
        with open(f"/proc/{pid or self.pid}/mem", "rb") as memory:
            return {name for name, address in self.returns.items() if os.pread(memory.fileno(), 1, address) == opcode}

    def work_until_rewritten(self):
        deadline = time.monotonic() + 60
        while not self.returns_holding(SHORT_JUMP) >= HAVE_ROOM:
            assert time.monotonic() < deadline
            self.work()
        self.work()


@pytest.fixture
def program(compile_program, tmp_path):
    return shutil.copy(compile_program(RETURNS, "-rdynamic"), tmp_path)


def record(culprit, server, trace, *options, binary="returns"):
    return start_recording(culprit, server, trace, "--buffer-size", "64M", *probes(binary, *FUNCTIONS), *options)


def finish(culprit, recorder, trace, calls):
    recorder.terminate()
    assert recorder.wait() == 0
    assert endings(culprit, trace) == {(name, "return"): calls for name in FUNCTIONS}


@pytest.mark.parametrize("flags, arguments", [((), ()), (("-no-pie",), ()), ((), ("sandbox",))])
def test_only_returns_with_room_are_rewritten_and_all_are_counted(culprit, compile_program, flags, arguments):
    with Server(compile_program(RETURNS, "-rdynamic", *flags), *arguments) as server:
        recorder = record(culprit, server, "trace", "--profile", "syscalls")
        server.work_until_rewritten()
        assert server.returns_holding(SHORT_JUMP) == HAVE_ROOM
        finish(culprit, recorder, "trace", server.calls)
        assert server.returns_holding(RET) == FUNCTIONS
        server.work()
    assert server.returncode == 0
    assert {row["name"] for row in culprit.sql("trace", "select name from syscalls")} == {"read", "write"}


def test_a_child_inherits_shortcuts_and_loses_them_at_the_end(culprit, program):
    with Server(program) as server:
        recorder = record(culprit, server, "trace")
        server.work_until_rewritten()
        server.stdin.write(b"f")
        server.stdout.read(1)
        child = int(Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text())
        assert server.returns_holding(SHORT_JUMP, child) == HAVE_ROOM
        finish(culprit, recorder, "trace", server.calls + CALLS_PER_ROUND)
        assert server.returns_holding(RET, child) == FUNCTIONS


def test_recordings_that_overlap_both_see_every_return(culprit, program):
    with Server(program) as server:
        first = record(culprit, server, "first")
        server.work_until_rewritten()
        before = server.calls
        second = record(culprit, server, "second")
        server.work_until_rewritten()
        finish(culprit, first, "first", server.calls)
        server.work()
        finish(culprit, second, "second", server.calls - before)
        assert server.returns_holding(RET) == FUNCTIONS


def test_a_cancelled_recording_puts_the_returns_back(culprit, program, tmp_path):
    culprit.env["CULPRIT_STATE_DIR"] = str(tmp_path / "state")
    with Server(program) as server:
        recorder = culprit.start("start", "--foreground", "--pid", server.pid, *probes("returns", *FUNCTIONS))
        server.work_until_rewritten()
        culprit("cancel")
        recorder.wait()
        assert server.returns_holding(RET) == FUNCTIONS


def test_a_killed_recorder_leaves_shortcuts_that_make_no_system_call(culprit, program):
    with Server(program) as server:
        recorder = record(culprit, server, "killed")
        server.work_until_rewritten()
        recorder.kill()
        recorder.wait()
        assert server.returns_holding(SHORT_JUMP) == HAVE_ROOM
        sampler = start_recording(culprit, server, "samples", "--interval", "0.125ms")
        for _ in range(2000):
            server.work()
        sampler.terminate()
        sampler.wait()
        assert culprit.sql("samples", "select 1 from cpu")
        assert not culprit.sql("samples", "select 1 from cpu where stack like '%sys_uprobe%'")
        recorder = record(culprit, server, "next")
        server.work()
        finish(culprit, recorder, "next", CALLS_PER_ROUND)
        assert server.returns_holding(RET) == FUNCTIONS


def link(compile_program, library, *flags):
    return compile_program(RETURNS, "-DPROGRAM", *flags, "-Wl,--no-as-needed", str(library),
                           f"-Wl,-rpath,{library.parent}")


@pytest.fixture
def library(compile_program, tmp_path):
    return Path(shutil.copy(compile_program(RETURNS, "-DLIBRARY", "-shared", "-Wl,-soname,libreturns.so"),
                            tmp_path / "libreturns.so"))


@pytest.mark.parametrize("is_direct", [True, False])
def test_a_library_that_cannot_be_unloaded_is_rewritten(culprit, compile_program, library, is_direct):
    named = library if is_direct else Path(shutil.copy(link(compile_program, library, "-shared", "-fPIC"),
                                                       library.with_name("libbetween.so")))
    with Server(link(compile_program, named)) as server:
        recorder = record(culprit, server, "trace", binary=library)
        server.work_until_rewritten()
        finish(culprit, recorder, "trace", server.calls)
        assert server.returns_holding(RET) == FUNCTIONS


@pytest.mark.parametrize("has_linked_twin", [False, True])
def test_a_library_from_dlopen_is_not_rewritten(culprit, compile_program, library, has_linked_twin):
    opened = shutil.copy(library, library.with_name("plugin.so"))
    program = link(compile_program, library) if has_linked_twin else compile_program(RETURNS, "-DPROGRAM")
    with Server(program, opened) as server:
        recorder = record(culprit, server, "trace", binary=opened)
        for _ in range(10):
            server.work()
        assert not server.returns_holding(SHORT_JUMP)
        finish(culprit, recorder, "trace", server.calls)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_traced_process_is_not_rewritten(culprit, program):
    with Server("strace", "-D", "-o", os.devnull, program) as server:
        recorder = record(culprit, server, "trace")
        for _ in range(3):
            server.work()
        assert not server.returns_holding(SHORT_JUMP)
        finish(culprit, recorder, "trace", server.calls)


def test_samples_in_a_shortcut_belong_to_the_caller(culprit, compile_program):
    program = compile_program("bench/programs/probed_loop.c")
    culprit("record", "--profile", "cpu", "--interval", "0.125ms", *probes(program, "push_function"),
            "--", program, "push", 100_000)
    stacks = [row["stack"] for row in culprit.sql("recording.culprit", "select stack from cpu")]
    in_stub = [stack for stack in stacks if "_on_stub" in stack]
    # The kernel loses its own frames at the very start or end of a BPF program.
    assert len(in_stub) > 10 and all(re.search("probed_loop!main;(vmlinux|bpf)!", stack) for stack in in_stub)
    assert not [stack for stack in stacks if "probed_loop!?" in stack or ("BROKEN" in stack and "push" in stack)]

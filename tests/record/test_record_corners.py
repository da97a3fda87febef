"""Cases in which what the kernel reports is not what it seems to be."""
import errno
import os
import shutil
import socket
import subprocess
import sys

import pytest

from memory_answers import MB, TOUCH_MEMORY, check_hard_faults
from recording import FILE, needs_root

pytestmark = needs_root


@pytest.fixture(scope="session")
def corners(compile_program):
    return compile_program("tests/record/programs/corners.c")


def test_an_interrupted_call_has_the_error_that_programs_know(culprit, corners):
    culprit("record", "--profile", "files,network,syscalls", "--", corners, "interrupted")
    assert culprit.sql(FILE, "select result from files where path like '%/fifo'") == [{"result": -errno.EINTR}]
    assert culprit.sql(FILE, "select error from network where error != ''") == [{"error": os.strerror(errno.EINTR)}]
    rows = culprit.sql(FILE, f"select name from syscalls where result = {-errno.EINTR}")
    assert {row["name"] for row in rows} >= {"openat", "pause", "clock_nanosleep", "connect"}


def test_a_write_that_appends_does_not_have_the_offset_that_it_named(culprit, corners):
    culprit("record", "--profile", "files", "--", corners, "append")
    rows = culprit.sql(FILE, "select offset from files where path like '%/log' and bytes = 1 order by time_ms")
    assert [row["offset"] for row in rows] == [9, None, None, 3]


def test_a_datagram_whose_address_lacks_a_length_or_a_family_has_the_end_that_it_reached(culprit, corners):
    peer, other = culprit("record", "--profile", "network", "--", corners, "addresses").stdout.split()[:2]
    assert culprit.sql(FILE, "select bytes, remote from network where operation = 'send' order by time_ms") == [
        {"bytes": 1, "remote": f"127.0.0.1:{peer}"}, {"bytes": 2, "remote": f"127.0.0.1:{other}"}]


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="needs IPv6")
@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_ipv4_traffic_on_ipv6_sockets_has_ipv4_ends(culprit, kind):
    printed = culprit("record", "--profile", "network", "--", sys.executable, "-c", f"""if True:
        from socket import *
        server, client = socket(AF_INET6, {kind}), socket(AF_INET6, {kind})
        server.bind(("::ffff:127.0.0.1", 0))
        if {kind} == SOCK_STREAM:
            server.listen()
        client.connect(server.getsockname())
        client.send(b".")
        (server.accept()[0] if {kind} == SOCK_STREAM else server).recvfrom(1)
        print(server.getsockname()[1], client.getsockname()[1])""").stdout
    server, client = (f"127.0.0.1:{port}" for port in printed.split()[:2])
    assert culprit.sql(FILE, "select local, remote from network where bytes = 1 order by time_ms") == [
        {"local": client, "remote": server}, {"local": server, "remote": client}]


def test_a_process_that_is_made_as_a_sibling_takes_after_its_maker(culprit, corners):
    culprit("record", "--", corners, "sibling")
    maker, sibling = culprit.sql(FILE, "select * from processes where name = 'corners' order by start_ms")
    assert (sibling["parent_pid"], sibling["command_line"]) == (maker["pid"], f"{corners} sibling")


@pytest.mark.parametrize("trigger", ["counter:memory.resident>60MB", "memory>60MB"])
def test_a_process_whose_first_thread_has_ended_has_its_memory_and_command_line(culprit, spawn, corners, trigger):
    process = spawn(corners, "headless", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.read(1) == b"."
    culprit("record", "--profile", "counters", "--pid", process.pid, "--stop-when", trigger, "--duration", "10s")
    assert culprit.sql(FILE, "select text from marks") == [{"text": f"trigger: {trigger}"}]
    peaks = {row["name"]: row["peak"] for row in culprit.sql(
        FILE, f"select name, max(value) peak from counters where pid = {process.pid} group by 1")}
    assert peaks["memory.resident"] > 60 * MB and peaks["handles"] >= 3
    assert culprit.sql(FILE, f"select command_line from processes where pid = {process.pid}") == [
        {"command_line": f"{corners} headless"}]


def test_a_running_program_may_have_a_new_line_in_its_path(culprit, server, tasks):
    program = shutil.copy(tasks, culprit.folder.resolve() / "two\nlines\n")
    running = server(ms=1, program=program)
    running.work()
    culprit("record", "--profile", "waits", "--pid", running.pid, "--duration", "100ms")
    assert {"path": str(program)} in culprit.sql(FILE, "select path from modules")


def test_a_hard_fault_on_an_overlay_has_the_path_that_was_mapped(culprit, compile_program):
    folder = culprit.folder.resolve()
    for name in ("lower", "upper", "work", "merged"):
        (folder / name).mkdir()
    mount = "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged"
    is_in_memory = subprocess.check_output(["stat", "-f", "-c", "%T", folder], text=True).strip() == "tmpfs"
    if is_in_memory or subprocess.run(["unshare", "--mount", "sh", "-c", mount], cwd=folder).returncode != 0:
        pytest.skip("this folder cannot hold an overlay on a disk")
    culprit("record", "--profile", "memory", "--", "unshare", "--mount", "sh", "-c",
            f"{mount} && exec {compile_program(TOUCH_MEMORY)} mappings merged/cold")
    check_hard_faults(culprit, FILE, str(folder / "merged/cold"))

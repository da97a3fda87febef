"""The files, disk, network and syscalls profiles."""
import os
import re
import subprocess
from pathlib import Path

import pytest

import activity_checks as checks
from recording import FILE, despite_stalls, needs_root, wait_until

pytestmark = needs_root


@pytest.fixture(scope="session")
def io(compile_program):
    return compile_program(checks.IO)


def test_small_writes_are_all_there_though_their_descriptor_was_used_before(culprit, io):
    culprit("record", "--profile", "files", "--", io, "writes", 100_000)
    checks.check_small_writes(culprit, FILE, culprit.folder, 100_000)
    assert (culprit.folder / FILE).stat().st_size <= 12 * 100_000
    [row] = [row for row in culprit.rows("table", FILE, "files", "--where", "operation = write")
             if row["path"].endswith("/log")]
    assert (row["process"], row["count"], row["bytes"], row["mean(bytes)"]) == ("io", 100_000, 6_400_000, 64)


@pytest.mark.parametrize("flags", ["-fomit-frame-pointer", "-fno-omit-frame-pointer",
                                   "-fno-omit-frame-pointer -fno-asynchronous-unwind-tables -g0"])
def test_stacks_that_end_alike_are_told_apart(culprit, compile_program, flags):
    program = compile_program("tests/record/programs/lookalikes.c", *flags.split())
    culprit("record", "--profile", "files", "--", program, 30_000)
    rows = culprit.sql(FILE, "select bytes, stack, count(*) n from files where operation = 'write' group by 1, 2")
    assert [(row["bytes"], re.findall(r"lookalikes!(\w+)", row["stack"])) for row in rows] == [
        (1, ["_start", "main", "descend"]), (2, ["_start", "main", "by_left", "descend"]),
        (3, ["_start", "main", "by_right", "descend"])]
    assert sum(row["n"] for row in rows) == 30_000


def test_every_form_of_call_has_its_path_size_offset_and_result(culprit, io):
    culprit("record", "--profile", "files", "--", io, "forms")
    checks.check_every_form(culprit, FILE, culprit.folder)


def test_a_path_of_many_long_names_is_whole(culprit, io):
    folder = culprit.folder.joinpath(*["n" * 255] * 10, *["d"] * 200)
    folder.mkdir(parents=True)
    culprit("record", "--profile", "files", "-o", culprit.folder / FILE, "--", io, "writes", 3, cwd=folder)
    checks.check_small_writes(culprit, FILE, folder, 3)


def test_a_file_opened_before_the_recording_has_its_path_after_the_ring_has_wrapped(named, spawn, io):
    writer = spawn(io, "demand", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, cwd=named.folder)
    writer.stdout.read(1)
    named("start", "--profile", "files", "--pid", writer.pid, "--keep", "1s")

    def writes_after_wrapping():
        writer.stdin.write(b".")
        writer.stdout.read(1)
        named("save", FILE)
        rows = named.sql(FILE, "select path, stack, offset from files order by time_ms")
        return rows if rows and rows[0]["offset"] > 0 else None

    for row in wait_until(writes_after_wrapping):
        assert row["path"] == f"{named.folder}/early" and "io!write_log;" in row["stack"]


@despite_stalls
def test_direct_io_matches_its_byte_count(culprit, io):
    device = os.stat(culprit.folder).st_dev
    if not Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/mq").exists():
        pytest.skip("the test's folder is not directly on a disk; the same check runs under QEMU")
    culprit("record", "--profile", "general", "--", io, "direct", "data")
    checks.check_direct_io(culprit, FILE)
    assert culprit.sql(FILE, "select distinct process from disk") == [{"process": "io"}]
    assert {"runs", "counters"} <= set(culprit.json("info", FILE)["tables"])


def test_loopback_traffic_matches_its_byte_counts(culprit, io):
    printed = culprit("record", "--profile", "network", "--", io, "network").stdout
    checks.check_network(culprit, FILE, "\n".join(printed.splitlines()[:4]))


def test_every_system_call_is_counted(culprit, io):
    culprit("record", "--profile", "syscalls", "--", io, "writes", 5000)
    checks.check_syscalls(culprit, FILE, 5000)


@pytest.mark.parametrize("profile", ["files", "disk", "network", "syscalls", "general"])
def test_a_profile_that_needs_root_is_refused_before_the_command_starts(culprit, public, as_user, profile):
    message = culprit.error("record", "--profile", profile, "--", "touch", "started", **as_user)
    assert "profile: it needs root; run it with sudo" in message
    assert not (public / "started").exists()

"""Known answers for waits and I/O, which this kernel and Debian's stock one must both give.

Each check takes a recording of one mode of tests/record/programs/waiter.c or io.c.
"""
import errno

import pytest

WAITER = "tests/record/programs/waiter.c"
IO = "tests/record/programs/io.c"
BLOCK = 65536


def waits_in(culprit, trace, function, where="1"):
    """Longest first."""
    return culprit.sql(trace, f"select * from waits where stack like '%!{function};%' and {where} "
                              "order by wait_ms desc")


def is_whole(stack):
    """A thread begins in libc, whose inner functions may have no names."""
    return stack.startswith(("waiter!_start;", "io!_start;", "libc.so.6!")) and "BROKEN" not in stack


def check_lock_chain(culprit, trace, work_ms):
    [lock] = waits_in(culprit, trace, "need_lock", "reason = 'lock'")
    assert lock["wait_ms"] >= work_ms and lock["waker_thread"] == "holder" and not lock["open"]
    assert 0 < lock["ready_ms"] < lock["wait_ms"] - work_ms
    assert is_whole(lock["stack"]) and "futex" in lock["stack"]
    assert is_whole(lock["waker_stack"]) and "waiter!hold_lock;" in lock["waker_stack"]
    chain = culprit.rows("wakers", trace, "--thread", lock["tid"])
    assert [(row["thread"], row["state"]) for row in chain] == [("waiter", "lock"), ("holder", "pipe"),
                                                                ("feeder", "running")]
    assert "waiter!feed;waiter!work" in chain[-1]["stack"] and chain[-1]["ms"] >= 0.95 * work_ms


def check_lives_are_covered(culprit, trace):
    """Each thread's runs and waits follow one another, from its start to its end, with no gap or overlap."""
    duration = culprit.json("info", trace)["duration_ms"]
    for thread in culprit.sql(trace, "select * from threads where tid in (select tid from waits)"):
        rows = culprit.sql(trace, f"select time_ms, run_ms ms from runs where tid = {thread['tid']} union all "
                                  f"select time_ms, wait_ms from waits where tid = {thread['tid']} order by 1, 2")
        ends = [thread["start_ms"] or 0] + [row["time_ms"] + row["ms"] for row in rows]
        assert ends == pytest.approx([row["time_ms"] for row in rows] + [thread["end_ms"] or duration], abs=0.001)


def check_wandering_sleeper(culprit, trace):
    """Returns the lengths of its naps."""
    naps = waits_in(culprit, trace, "nap", "reason = 'sleep'")
    for nap in naps:
        assert nap["waker_tid"] is None
        assert "hrtimer_wakeup" in nap["waker_stack"] and "waiter!" not in nap["waker_stack"]
    for wait in culprit.sql(trace, "select * from waits where thread = 'bystander' and reason = 'preempted'"):
        assert wait["ready_ms"] == wait["wait_ms"] and wait["waker_tid"] is None
    return [nap["wait_ms"] for nap in naps]


def check_storm(culprit, trace, printed):
    """Returns the warnings."""
    before, after = map(int, printed.split())
    info = culprit.json("info", trace)
    assert info["lost_events"] == 0
    [counts] = culprit.sql(trace, "select count(*) total, sum(stack like '%!ask_all%') asking from waits "
                                  "where thread = 'waiter' and reason != 'start'")
    assert counts["total"] >= after - before >= counts["asking"] >= after - before - 4
    # The guest's shell has no unwind tables for its own code, and may be preempted before it runs the program.
    assert culprit.sql(trace, "select count(*) n from waits where stack is null or "
                              "(stack like '%BROKEN%' and stack not like 'BROKEN;busybox!%') or "
                              "(reason = 'pipe' and not open and waker_stack not like '%pipe_write%')") == [{"n": 0}]
    [nap] = waits_in(culprit, trace, "nap", "reason = 'sleep'")
    assert "waiter!echo;" in nap["stack"] and "hrtimer_wakeup" in nap["waker_stack"]
    slow = waits_in(culprit, trace, "ask_seldom", f"time_ms + wait_ms > {nap['time_ms'] + 29} and "
                                                  f"time_ms < {nap['time_ms'] + 29}")
    assert len(slow) == 1 and is_whole(slow[0]["stack"]) and "vmlinux!" in slow[0]["stack"]
    return info["warnings"]


def check_polled_socket(culprit, trace):
    """The packet is delivered by a soft interrupt, but in the sender's own call."""
    [wait] = waits_in(culprit, trace, "poll_socket", "reason = 'network'")
    assert wait["waker_thread"] == "sender" and "waiter!send_late;" in wait["waker_stack"]


def check_hang(culprit, trace):
    [stuck] = waits_in(culprit, trace, "need_lock", "open")
    assert is_whole(stuck["stack"]) and "waiter!get_stuck;" in stuck["stack"]
    assert stuck["reason"] == "lock" and stuck["waker_tid"] is None
    assert stuck["time_ms"] + stuck["wait_ms"] == pytest.approx(culprit.json("info", trace)["duration_ms"], abs=0.01)
    return stuck


def check_small_writes(culprit, trace, folder, count):
    rows = culprit.sql(trace, "select path, count(*) n, sum(bytes) bytes, max(offset) last, count(distinct stack) "
                              "stacks, stack from files where operation = 'write' group by path order by path")
    assert [(row["path"], row["n"], row["bytes"], row["last"], row["stacks"]) for row in rows] == [
        (f"{folder}/decoy", 1, 7, 0, 1), (f"{folder}/log", count, 64 * count, 64 * (count - 1), 1)]
    assert is_whole(rows[1]["stack"]) and "io!write_log;" in rows[1]["stack"]
    info = culprit.json("info", trace)
    assert info["lost_events"] == 0 and not any("like event" in warning for warning in info["warnings"])


def check_every_form(culprit, trace, folder):
    rows = culprit.sql(trace, "select * from files where stack like '%!every_form;%'")
    data, renamed, copy = f"{folder}/dossier é/data", f"{folder}/renamed", f"{folder}/copy"
    assert [(row["operation"], row["path"], row["bytes"], row["offset"]) for row in rows] == [
        ("open", data, None, None), ("write", data, 100, 0), ("write", data, 30, 100), ("write", data, 5, 1000),
        ("write", data, 30, 2000), ("sync", data, None, None), ("read", data, 11, 130), ("read", data, 30, 141),
        ("read", data, 12, 3), ("read", data, 30, 4), ("sync", renamed, None, None), ("open", copy, None, None),
        ("write", copy, 50, None), ("read", renamed, 50, None), ("write", renamed, 1, 171),
        ("close", renamed, None, None), ("open", renamed, None, None), ("write", renamed, 0, 0),
        ("open", f"{folder}/missing", None, None), ("open", "/no/such/file", None, None),
        ("write", "memfd:scratch", 2, 0), ("open", "/dev/null", None, None), ("write", "/dev/null", 3, None)]
    assert [row["result"] for row in rows if row["result"] < 0] == [-errno.EBADF, -errno.ENOENT, -errno.ENOENT]
    assert all(row["duration_ms"] > 0 for row in rows if row["operation"] == "sync")


def check_direct_io(culprit, trace):
    """Returns the writes. A file system's own blocks are not sent by its direct path."""
    def requests(function, operation):
        return culprit.sql(trace, f"select * from disk where stack like '%io!{function};%' and "
                                  f"operation = '{operation}' and (stack like '%dio_bio_iter%' or "
                                  "stack like '%blkdev_direct%') order by time_ms")
    writes, reads = requests("write_direct", "write"), requests("read_direct", "read")
    assert [sum(row["bytes"] for row in rows) for rows in (writes, reads)] == [32 * BLOCK, 16 * BLOCK]
    assert reads[0]["offset"] == writes[0]["offset"]
    assert all(row["process"] == "io" and row["queue_depth"] >= 1 for row in writes + reads)
    untimed = [row for row in writes + reads if not row["duration_ms"]]
    assert len(untimed) <= min(culprit.json("info", trace)["lost_events"], 4)
    for function, reason in (("write_direct", "disk"), ("touch_pages", "page fault")):
        [blocked] = culprit.sql(trace, f"select count(*) n from waits where stack like '%io!{function};%' and "
                                       f"reason = '{reason}'")
        assert blocked["n"] > 0
    return writes


def check_network(culprit, trace, printed):
    server, receiver, sender, six = printed.split()
    server, receiver, sender = (f"127.0.0.1:{port}" for port in (server, receiver, sender))
    [client] = [row["remote"] for row in culprit.sql(trace, "select remote from network where operation = 'accept'")]
    rows = culprit.sql(trace, "select operation, protocol, local, remote, count(*), sum(bytes) from network "
                              "where error is null and stack like 'io!_start;%!use_%' group by 1, 2, 3, 4")
    assert {tuple(row.values()) for row in rows} == {
        ("connect", "tcp", client, server, 1, 0), ("accept", "tcp", server, client, 1, 0),
        ("send", "tcp", client, server, 100, 100_000), ("receive", "tcp", server, client, 100, 100_000),
        ("send", "udp", sender, receiver, 5, 850), ("receive", "udp", receiver, sender, 5, 850),
        *([("send", "udp", f"[::1]:{six}", f"[::1]:{six}", 1, 6)] if six != "0" else [])}
    assert culprit.sql(trace, "select remote, error from network where error is not null or "
                              "stack not like '%!use_%'") == [{"remote": server, "error": "Connection refused"}]


def check_syscalls(culprit, trace, count):
    assert culprit.sql(trace, "select name, count(*) n, sum(result) bytes from syscalls "
                              "where stack like '%!write_log;%' group by name") == [
        {"name": "write", "n": count, "bytes": 64 * count}]
    assert culprit.sql(trace, "select name, result from syscalls order by time_ms desc limit 1") == [
        {"name": "exit_group", "result": None}]

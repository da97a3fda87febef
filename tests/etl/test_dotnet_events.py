"""The .NET runtime's events in written traces, and the gc and jit reports."""
import json
import struct

import pytest

from etl_writer import CLR, CLR_RUNDOWN, Etl, wide

BLOCKING, BACKGROUND, FOREGROUND = range(3)
FOR_SAMPLING, FOR_GC, FOR_PREPARATION = 0, 1, 6
CODE = 0x7FF00000


class Runtime(Etl):
    def __init__(self):
        super().__init__()
        self.process(100, "app.exe")
        self.thread(100, 101)

    def pause(self, start, end, reason=FOR_GC, tid=101, stopped=None):
        self.modern(start, CLR, 9, struct.pack("<IIH", reason, 0, 0), version=1, tid=tid)
        for ms, event_id in (stopped or start + 0.5, 8), (end - 0.01, 7), (end, 3):
            self.modern(ms, CLR, event_id, bytes(2), version=1, tid=tid)

    def collection(self, start, end, number, generation, kind=BLOCKING, reason=0, size=1000):
        for version in 1, 2:
            self.modern(start, CLR, 1, struct.pack("<4IH", number, generation, reason, kind, 0), version=version)
        self.modern(end, CLR, 2, struct.pack("<IIH", number, generation, 0), version=1)
        self.modern(end, CLR, 4, struct.pack("<10Q3IH", *[size, 1] * 4, 0, 0, 0, 0, 0, 0), version=1)

    def method(self, ms, provider, event_id, name, address=CODE, method_id=1, flags=8):
        self.modern(ms, provider, event_id, struct.pack("<3Q3I", method_id, 5, address, 0x100, 0, flags) +
                    wide("Shop.Cart") + wide(name) + wide("void  ()") + bytes(2), version=1)

    def compile(self, start, end, name, method_id, **method):
        self.modern(start, CLR, 145, struct.pack("<QQII", method_id, 5, 0, 40) + wide("") * 3 + bytes(2), version=1)
        self.method(end, CLR, 143, name, method_id=method_id, **method)

    def module_rundown(self, ms):
        self.modern(ms, CLR_RUNDOWN, 154, struct.pack("<QQII", 5, 0, 0, 0) + wide(r"C:\Shop.Core.dll") + wide("") +
                    bytes(2), version=1)


@pytest.fixture
def etl():
    return Runtime()


def select(culprit, etl, sql):
    return [tuple(row.values()) for row in culprit.sql(etl.save(culprit.folder / "a.etl"), f"select {sql}")]


def test_methods_are_named_as_they_were_at_the_time(culprit, etl):
    start = etl.thread_start(100)
    etl.method(10, CLR, 143, "First")
    etl.method(19, CLR, 144, "First")
    etl.method(20, CLR, 143, "Second")
    etl.method(90, CLR_RUNDOWN, 144, "Second")
    etl.method(90, CLR_RUNDOWN, 144, "Main", address=CODE + 0x100)
    etl.module_rundown(90)
    for ms in 5, 15, 25:
        etl.sample(ms, 101, [CODE + 1, CODE + 0x200, start])
    assert select(culprit, etl, "stack from cpu") == [
        (f"ntdll!?;shop.core!Shop.Cart.Main;{leaf}",)
        for leaf in ("?!?", "shop.core!Shop.Cart.First", "shop.core!Shop.Cart.Second")]


@pytest.mark.parametrize("method_event, module_event", [(139, 149), (140, 150)])
def test_the_rundown_of_clr_2_comes_from_the_runtimes_own_provider(culprit, etl, method_event, module_event):
    etl.sample(5, 101, [CODE + 1, etl.thread_start(100)])
    etl.modern(90, CLR, method_event, struct.pack("<3Q3I", 1, 5, CODE, 0x100, 0, 8) + wide("Shop.Cart") + wide("Save") +
               wide("void  ()"))
    etl.modern(90, CLR, module_event, struct.pack("<QQII", 5, 0, 0, 0) + wide(r"C:\Shop.Core.dll") + wide(""))
    assert select(culprit, etl, "stack from cpu") == [("ntdll!?;shop.core!Shop.Cart.Save",)]
    assert select(culprit, etl, "fields ->> 'ModuleILPath' from events") == [(r"C:\Shop.Core.dll",)]


def test_each_pause_goes_to_one_collection(culprit, etl):
    etl.pause(10, 20)  # starts a background collection, and a blocking one within the same pause
    etl.collection(11, 80, 1, 2, BACKGROUND, size=2000)
    etl.collection(12, 19, 2, 1)
    etl.pause(30, 35)
    etl.collection(31, 34, 3, 0, FOREGROUND)
    etl.pause(33, 38, FOR_SAMPLING, tid=102, stopped=36)
    etl.pause(50, 54, FOR_PREPARATION, tid=103)
    rows = select(culprit, etl, "number, kind, time_ms, pause_ms, duration_ms, heap_after_bytes from gc order by 1")
    assert rows == [
        (1, "background", 10, 6, 69, 8000), (2, "blocking", 12, 8, 7, 4000), (3, "foreground", 30, 5, 3, 4000)]


def test_the_gc_report(culprit, etl, tmp_path):
    for number, (start, length, generation, reason) in enumerate([(100, 10, 0, 0), (200, 30, 0, 0), (500, 60, 2, 1)]):
        etl.modern(start - 1, CLR, 10, struct.pack("<IIHQQ", 0, 1, 0, 5000, 0) + wide("Byte[]") + bytes(4), version=2)
        etl.pause(start, start + length)
        etl.collection(start + 1, start + length - 1, number, generation, reason=reason)
    etl.module_rundown(1000)
    report = culprit.json("gc", etl.save(tmp_path / "a.etl"), "--longest", 1)
    assert report["rows"] == [{
        "process": "app.exe", "pid": 100, "pause_percent": 10, "collections": 3, "pause_ms": 100,
        "mean_pause_ms": pytest.approx(100 / 3), "max_pause_ms": 60, "gen0": 2, "gen1": 0, "gen2": 1,
        "peak_heap_bytes": 9000, "allocated_bytes": 15000}]
    assert [(row["generation"], row["pause_ms"]) for row in report["generations"]] == [(2, 60), (0, 40)]
    assert [(row["reason"], row["collections"]) for row in report["reasons"]] == [("Induced", 1), ("AllocSmall", 2)]
    assert [(row["time_ms"], row["number"]) for row in report["longest"]] == [(500, 2)]
    assert culprit.rows("gc", "a.etl", "--process", "APP", "--start", 150, "--end", 450)[0]["pause_percent"] == 10
    assert select(culprit, etl, "type, kind, sum(bytes) from allocations") == [("Byte[]", "large", 15000)]
    assert "no process" in culprit.error("gc", "a.etl", "--process", "other", status=2)
    assert "record a .NET program" in culprit.error("jit", "a.etl")


def test_an_aggressive_collection_has_its_reason(culprit, etl):
    etl.collection(1, 2, 1, 2, reason=17)
    assert select(culprit, etl, "reason from gc") == [("InducedAggressive",)]


@pytest.mark.parametrize("event_id, payload, values", [
    (1, struct.pack("<II", 7, 1), [7, "Induced"]),
    (2, struct.pack("<IH", 7, 2), [7, 2]),
    (9, struct.pack("<H", 1), ["SuspendForGC"]),
    (32, struct.pack("<QQIQH", 16, 32, 3, 96, 0), ["0x10", "0x20", 3, 96, 0]),
    (154, struct.pack("<QQI", 1, 2, 2) + wide("Shop"), ["0x1", "0x2", "Dynamic", "Shop"]),
], ids=["start", "stop", "suspend", "sampled allocation", "assembly"])
def test_layouts_of_version_0(culprit, etl, event_id, payload, values):
    etl.modern(1, CLR, event_id, payload)
    (fields,), = select(culprit, etl, "fields || '' from events")
    assert list(json.loads(fields).values()) == values


def test_the_jit_report(culprit, etl, tmp_path):
    etl.compile(10, 30, "Outer", 1, flags=8 | 3 << 7)
    etl.compile(12, 15, "Inner", 2, address=CODE + 0x100, flags=8 | 4 << 7)
    etl.module_rundown(100)
    report = culprit.json("jit", etl.save(tmp_path / "a.etl"))
    assert report["rows"] == [{"process": "app.exe", "pid": 100, "jit_percent": 23, "methods": 2, "jit_ms": 23,
                               "il_bytes": 80, "native_bytes": 512}]
    assert [row["module"] for row in report["modules"]] == ["shop.core"]
    assert [(row["tier"], row["jit_ms"]) for row in report["tiers"]] == [("tier 0", 20), ("tier 1", 3)]
    assert [row["method"] for row in report["longest"]] == ["Shop.Cart.Outer", "Shop.Cart.Inner"]


def test_exceptions_and_contention_have_the_runtimes_stack(culprit, etl):
    stack = struct.pack("<II", 0, 2) + etl.pointers([CODE + 1, etl.thread_start(100)])
    etl.modern(1, CLR, 80, wide("IOException") + wide("full") + struct.pack("<QIHH", 0, 0x80070070, 0, 0), version=1)
    etl.modern(1.1, CLR, 82, stack)
    etl.modern(2, CLR, 81, struct.pack("<BH3Q", 0, 0, 1, 2, 777), version=2)
    etl.modern(2.1, CLR, 82, stack)
    etl.modern(9, CLR, 91, bytes(3))
    etl.modern(20, CLR, 81, bytes(3), version=1)  # it never gets the lock
    etl.method(50, CLR_RUNDOWN, 144, "Save")
    assert select(culprit, etl, "type, message, hresult, function from exceptions") == [
        ("IOException", "full", "0x80070070", "Shop.Cart.Save")]
    assert select(culprit, etl, "duration_ms, owner_tid, function from contention") == [
        (7, 777, "Shop.Cart.Save"), (30, None, None)]

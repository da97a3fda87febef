"""The text and protobuf formats, archives, and what happens to damaged files."""
import gzip
import io
import json
import lzma
import subprocess
import zipfile

import pytest

from format_helpers import columns, encode, folded, self_costs, table, write
from test_perf_data import three_samples, with_tracepoint

FOLDED = "main;parse args;lib!read 3\nmain;Größe 1.5\nmain;parse args;lib!read 2\n"
FOLDED_STACKS = {"main;parse args;lib!read": 5, "main;Größe": 1.5}

XML = """<?xml version="1.0" encoding="utf-8"?>
<StackWindow><StackSource>
<Frames><Frame ID="7">/bin/app!main</Frame><Frame ID="9">/bin/app!Box&lt;int&gt;::get</Frame></Frames>
<Stacks><Stack ID="0" CallerID="5" FrameID="9"/><Stack ID="5" CallerID="-1" FrameID="7"/></Stacks>
<Samples><Sample Time="12.5" StackID="0" Metric="0.25"/><Sample StackID="5"/>
<Sample Time="3" Metric="2">
  inner
  outer
</Sample></Samples>
</StackSource><StackWindowGuiState><ScalingPolicy>TimeMetric</ScalingPolicy></StackWindowGuiState></StackWindow>
"""
XML_STACKS = {"app!main;app!Box<int>::get": 0.25, "app!main": 1, "outer;inner": 2}

SCRIPT = """# hostname : box
Web Content 2  70/71 [001] 100.000100:    2000000 cpu-clock:pppH:
\tffffffff81000010 do_syscall_64+0x5b ([kernel.kallsyms])
\t            1234 helper(int) (inlined)
\t            1234 (anonymous namespace)::run(int) const+0x1f (/opt/my app (x86)/fox (deleted))
  run.cc:12
\t            2000 [unknown] (/lib/libc.so.6)

swapper     0/0  [000] 100.000200:    2000000 cpu-clock:pppH:
\tffffffff81000020 default_idle+0x2 ([kernel.kallsyms])

             dd    80/80 [000] 100.003100:    1000000 cpu-clock:pppH:      55d0 main+0x4 (/bin/dd)
node 90/90 [000] 100.004100:    1000000 cpu-clock:pppH:
\t    7f0000000010 [unknown] (/tmp/perf-90.map)
"""
SCRIPT_STACKS = {
    "Process Web Content 2 (70);Thread (71) Web Content 2;libc.so.6!?;fox!(anonymous namespace)::run(int) const;"
    "fox!helper(int);vmlinux!do_syscall_64": 2,
    "Process dd (80);Thread (80) dd;dd!main": 1, "Process node (90);Thread (90) node;jit!?": 1}

SPEEDSCOPE = json.dumps({
    "shared": {"frames": [{"name": "main"}, {"name": "work", "file": "a.py", "line": 3}]},
    "profiles": [
        {"type": "sampled", "name": "one", "unit": "seconds", "startValue": 5, "endValue": 6,
         "samples": [[0, 1], [0]], "weights": [0.002, 0.001]},
        {"type": "evented", "name": "two", "unit": "microseconds", "startValue": 5e6, "endValue": 6e6, "events": [
            {"type": kind, "frame": frame, "at": 5e6 + at}
            for kind, frame, at in [("O", 0, 0), ("O", 1, 1000), ("C", 1, 5000), ("C", 0, 5500)]]}]}, indent=1)
SPEEDSCOPE_STACKS = {"one;main;work": 2, "one;main": 1, "two;main": 1.5, "two;main;work": 4}

STRINGS = ["", "alloc_space", "bytes", "inuse_space", "/bin/svc", "main.outer", "main.inlined", "route", "/buy"]
PPROF = encode(
    (1, encode((1, 1), (2, 2))), (1, encode((1, 3), (2, 2))),
    (2, encode((1, 1), (2, 900), (2, 100), (3, encode((1, 7), (2, 8))))), (2, encode((1, 2), (1, 1), (2, 50), (2, 7))),
    (3, encode((1, 1), (2, 0x1000), (5, 4))),
    (4, encode((1, 1), (2, 1), (4, encode((1, 2))), (4, encode((1, 1))))), (4, encode((1, 2), (2, 1), (3, 0x1010))),
    (5, encode((1, 1), (2, 5))), (5, encode((1, 2), (2, 6))), *((6, text) for text in STRINGS))

TEXTS = {"folded": (FOLDED, FOLDED_STACKS), "perfview": (XML, XML_STACKS), "perf-script": (SCRIPT, SCRIPT_STACKS),
         "speedscope": (SPEEDSCOPE, SPEEDSCOPE_STACKS)}


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.mark.parametrize("name", TEXTS)
def test_text_reads_the_same_however_it_was_saved(culprit, name):
    text, stacks = TEXTS[name]
    for variant in (text, "\ufeff\n\n" + text.replace("\n", " \r\n") + "\r\n", text.rstrip()):
        assert folded(culprit, write(culprit, "misleading.etl", variant)) == stacks
    assert culprit.json("info", "misleading.etl")["format"] == name


@pytest.mark.parametrize("pack", [
    gzip.compress, lzma.compress, lambda data: zipped({"notes.txt": "hello", "папка/stacks": data}),
    lambda data: zipped({"stacks.gz": gzip.compress(data)}),
])
def test_packed_files_open(culprit, pack):
    assert folded(culprit, write(culprit, "packed", pack(FOLDED.encode()))) == FOLDED_STACKS


@pytest.mark.parametrize("first", [b"\x50", b"\x5f"])
def test_zstd_may_begin_with_a_skippable_frame_as_pzstd_writes(culprit, first):
    text = FOLDED.encode()
    frame = b"\x28\xb5\x2f\xfd\x00\x38" + (len(text) << 3 | 1).to_bytes(3, "little") + text  # one raw block
    skippable = first + b"\x2a\x4d\x18\4\0\0\0" + len(frame).to_bytes(4, "little")
    assert folded(culprit, write(culprit, "packed", skippable + frame)) == FOLDED_STACKS


def test_a_large_member_goes_through_a_scratch_file_that_leaves_nothing(culprit):
    scratch = culprit.folder / "scratch"
    scratch.mkdir()
    write(culprit, "large.gz", gzip.compress((b"f" * 1000 + b" 1\n") * 40_000, 1))
    assert culprit.json("top", "large.gz", env={"TMPDIR": str(scratch)})["total"] == 40_000
    assert list(scratch.iterdir()) == []
    assert "TMPDIR" in culprit.error("top", "large.gz", env={"TMPDIR": str(scratch / "absent")})


@pytest.mark.unsanitized
def test_expansion_past_the_limit_is_refused(culprit):
    run_of_a = (128 * 1024 << 3 | 2).to_bytes(3, "little") + b"a"  # a zstd block
    write(culprit, "endless.zst", b"\x28\xb5\x2f\xfd\x00\x38" + run_of_a * 4000)
    assert "expands to more than" in culprit.error("info", "endless.zst")


def test_a_cut_gzip_yields_its_start(culprit):
    whole = gzip.compress("".join(f"main;f{index * 7919 % 100003} 1\n" for index in range(60_000)).encode())
    info = culprit.json("info", write(culprit, "cut.gz", whole[:len(whole) // 2]))
    assert info["truncated"] and 20_000 < info["tables"]["cpu"] < 40_000


def test_a_second_trace_in_a_zip_is_named(culprit):
    assert "not small" in culprit("top", write(culprit, "two.zip", zipped({"small": "a 1\n", "big": FOLDED}))).stderr


def test_perfviews_linux_zip_is_named_from_its_maps(culprit):
    write(culprit, "app.trace.zip", zipped({
        "app.trace/perf.data": three_samples().file(), "app.trace/perf.data.txt": SCRIPT,
        "app.trace/perf-90.map": "7f0000000000 100 compiled\n", "app.trace/perfcollect.log": "done\n"}))
    functions = [name.split("!")[1] for name in self_costs(culprit, "app.trace.zip")]
    assert sorted(functions) == ["compiled", "do_syscall_64", "main"]


@pytest.mark.parametrize("content, message", [
    (b"", "it is empty"), (b"Dear reader,\nthis is prose.\n", "not a trace"), (FOLDED.encode("utf-16"), "UTF-16"),
    (zipped({"a": "hello", "b": "there"}), "none of the 2 files"), (SPEEDSCOPE[:200].encode(), "damaged at line"),
    (b"\x1f\x8b\x08" + bytes(20), "cannot be unpacked"),
])
def test_what_cannot_be_read_gets_one_clear_line(culprit, content, message):
    lines = culprit.error("info", write(culprit, "bad", content)).splitlines()
    assert len(lines) == 1 and message in lines[0] and "bad" in lines[0]


def test_a_lone_cr_ends_a_folded_line(culprit):
    assert folded(culprit, write(culprit, "cr", FOLDED.replace("\n", "\r"))) == FOLDED_STACKS


def test_a_lone_cr_ends_a_line_of_perf_script(culprit):
    assert folded(culprit, write(culprit, "cr", SCRIPT.replace("\n", "\r"))) == folded(
        culprit, write(culprit, "lf", SCRIPT))


@pytest.mark.parametrize("name, module", [
    ("std::operator!=<char>", ""), ("Flag::operator!() const", ""), ("User#save!", ""), ("run<T, !>", ""),
    ("save! - app/user.rb", ""), ("app!operator!=", "app"), ("operator!main.main", "operator"),
    ("app!(anonymous namespace)::f", "app")])
def test_a_mark_within_a_function_names_no_module(culprit, name, module):
    rows = culprit.rows("sql", write(culprit, "marks", f"{name} 1\n"), "select module, function from cpu")
    assert [(row["module"] or "", row["function"]) for row in rows] == [(module, name.removeprefix(f"{module}!"))]


def test_only_time_is_called_time(culprit):
    assert culprit.json("top", write(culprit, "timed", XML))["unit"] == "ms"
    for content in (XML.replace("TimeMetric", "ScaleToData"), FOLDED):
        assert culprit.json("top", write(culprit, "data", content))["unit"] != "ms"


def test_damaged_text_yields_the_rest_and_states_the_loss(culprit):
    info = culprit.json("info", write(culprit, "a", FOLDED + "main;no weight\nmain 1,5\n"))
    assert (info["tables"]["cpu"], info["unreadable_records"]) == (3, 2)
    info = culprit.json("info", write(culprit, "b", XML[:XML.index("inner")]))
    assert (info["tables"]["cpu"], info["truncated"]) == (2, True)
    assert folded(culprit, write(culprit, "c", XML.replace('CallerID="-1"', 'CallerID="0"')))["BROKEN;app!main"] == 1


@pytest.mark.parametrize("command", ["top", "why"])
def test_a_trace_with_nothing_readable_names_the_cause(culprit, command):
    profile = {"type": "sampled", "unit": "seconds", "samples": [[0]], "weights": ["1"]}
    trace = write(culprit, "quoted", json.dumps({"shared": {"frames": [{"name": "main"}]}, "profiles": [profile]}))
    assert 'no number in "weights"' in culprit.error(command, trace)


def test_pprof_measures_labels_and_inlined_frames(culprit):
    trace = write(culprit, "heap", gzip.compress(PPROF))
    assert columns(table(culprit, trace, "cpu"), "stack", "weight", "alloc_space", "route") == [
        ("svc!main.outer;svc!main.inlined", "100", "900", "/buy"),
        ("svc!main.outer;svc!main.inlined;svc!?", "7", "50", "")]
    top = culprit.json("top", trace, "--weight", "alloc_space")
    assert (top["total"], top["unit"]) == (950, "bytes")


def test_sched_switch_text_gives_waits(culprit):
    trace = write(culprit, "switches", """a 1 [000] 5.000: sched:sched_switch: a:1 [120] R ==> b:2 [120]
b 2 [000] 5.002: sched:sched_switch: prev_comm=b prev_pid=2 prev_state=D ==> next_comm=a next_pid=1 next_prio=120
a 1 [000] 5.009: sched:sched_switch: a:1 [120] S ==> b:2 [120]
""")
    assert columns(table(culprit, trace, "waits"), "tid", "wait_ms", "reason") == [
        ("1", "2", "preempted"), ("2", "7", "uninterruptible")]


def test_no_damage_harms_a_reader_or_writer(culprit, build):
    seeds = [text for text, _ in TEXTS.values()] + [PPROF, with_tracepoint().file(), three_samples().pipe(),
                                                    zipped({"a": FOLDED, "b": "hello"})]
    paths = [write(culprit, f"seed{index}", seed) for index, seed in enumerate(seeds)]
    done = subprocess.run([build / "tests/read_damaged", "300", *paths], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert all(int(opened) > 0 for opened in done.stdout.split())

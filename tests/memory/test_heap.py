"""The heap profiles, on programs whose allocations are known."""
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from memory_answers import ALLOCATE, LEAKED, by_function, check_every_entry, check_exact_leak
from recording import FILE, NOBODY, ROOT, has_begun, needs_root, wait_until

EXACT = ("record", "--profile", "heap-exact")
OBJECTS = "tests/memory/programs/objects.cc"
OWN_MALLOC = ("tests/memory/programs/own_malloc.c", "-fno-builtin", "-O0")
JEMALLOC, TCMALLOC = ("-l:libjemalloc.so.2",), ("-l:libtcmalloc_minimal.so.4",)


def check_threads(culprit):
    rows = culprit.sql(FILE, """select function, count(*) n, count(freed_ms) freed, count(distinct tid) threads
                                 from heap where stack like '%start_thread;allocate!trade%' group by 1 order by 1""")
    assert rows == [{"function": "leak_record", "n": 4, "freed": 0, "threads": 4},
                    {"function": "trade", "n": 160_000, "freed": 160_000, "threads": 4}]


def leak_is_in(culprit, trace):
    done = culprit("sql", trace, "select total(bytes) from heap where function = 'leak_record' and freed_ms is null",
                   "--format", "csv", status=None)
    return done.returncode == 0 and float(done.stdout.split()[-1]) == LEAKED


@pytest.mark.parametrize("privileges", [[], ["--no-bpf"]])
def test_a_leak_is_exact_beside_a_decoy_though_the_program_is_killed(culprit, allocate, privileges):
    culprit(*EXACT, *privileges, "--", allocate, "leak", "die", status=128 + signal.SIGKILL)
    check_exact_leak(culprit, FILE)


def test_every_entry_of_the_allocator_is_seen_and_still_fails_as_it_should(culprit, allocate):
    culprit(*EXACT, "--", allocate, "entries")
    check_every_entry(culprit, FILE)


@pytest.mark.parametrize("flags", [(), ("-static-libstdc++",), JEMALLOC, TCMALLOC])
def test_new_is_charged_to_its_caller(culprit, compile_program, flags):
    culprit(*EXACT, "--", compile_program(OBJECTS, *flags))
    rows = culprit.sql(FILE, """select size, kind, freed_ms is null held from heap
                                where stack like '%make_objects%' and size > 300 order by time_ms""")
    assert [tuple(row.values()) for row in rows] == [
        (301, "new", 1), (302, "new", 1), (303, "new", 1), (512, "new", 1), (301, "new", 0), (304, "new", 0)]
    assert culprit.sql(FILE, "select count(*) n from heap where function like 'operator new%'") == [{"n": 0}]


def test_a_library_of_cxx_that_a_program_in_c_loads_gets_its_own_new(culprit, compile_program):
    library = compile_program(OBJECTS, "-shared", "-fPIC")
    culprit(*EXACT, "--", "/usr/bin/python3", "-c", f"import ctypes; ctypes.CDLL('{library}').make_objects()")
    assert culprit.sql(FILE, "select count(*) n from heap where function = 'make_objects' and kind = 'new'") == [
        {"n": 6}]


@pytest.mark.parametrize("flags", [JEMALLOC, TCMALLOC, ("-no-pie", "-fno-pie")])
def test_a_leak_is_exact_however_malloc_is_linked(culprit, compile_program, flags):
    culprit(*EXACT, "--", compile_program(ALLOCATE, *flags), "leak")
    assert leak_is_in(culprit, FILE)


def test_a_leak_is_exact_with_musl(culprit, tmp_path):
    (tmp_path / "leak.c").write_text(
        "#include <stdlib.h>\nvoid *volatile kept;\n"
        "int main(void) { for (int i = 0; i < 100; i++) { kept = calloc(7, 11); free(kept = malloc(99)); } }")
    subprocess.run(["musl-gcc", "-O2", "leak.c", "-o", "leak"], cwd=tmp_path, check=True)
    culprit(*EXACT, "--", tmp_path / "leak")
    assert culprit.sql(FILE, "select function, size, count(*) n, count(freed_ms) freed from heap group by 1, 2") == [
        {"function": "main", "size": 77, "n": 100, "freed": 0},
        {"function": "main", "size": 99, "n": 100, "freed": 100}]


@needs_root
def test_the_librarys_memory_is_not_the_programs(culprit, allocate):
    culprit("record", "--profile", "heap,memory", "--", allocate, "leak")
    paths = [row["path"] for row in culprit.sql(FILE, "select distinct path from memory where kind != 'brk'")]
    assert any("libc" in str(path) for path in paths) and not any("culprit-heap" in str(path) for path in paths)


def test_blocks_that_threads_pass_around_are_all_freed(culprit, allocate):
    culprit(*EXACT, "--", allocate, "threads")
    check_threads(culprit)


def test_a_child_has_its_own_heap_which_exec_frees(culprit, allocate):
    culprit(*EXACT, "--", allocate, "family")
    rows = {row["size"]: row for row in culprit.sql(FILE, "select * from heap where size in (2001, 2002, 101)")}
    assert (rows[2001]["function"], rows[2001]["freed_ms"]) == ("before_fork", None)
    assert rows[2002]["function"] == "in_child" and rows[2002]["freed_ms"] <= rows[101]["time_ms"]
    assert rows[2001]["pid"] != rows[2002]["pid"] == rows[101]["pid"]
    check_every_entry(culprit, FILE)


def test_deep_stacks_and_coroutines_unwind_alike_in_the_recorder_and_in_the_library(culprit, allocate):
    culprit(*EXACT, "--", allocate, "stacks")
    deep, coroutine, *again = [row["stack"] for row in culprit.sql(
        FILE, "select stack from heap where function = 'leak_record' order by time_ms")]
    assert deep.startswith("allocate!_start;") and deep.count("!descend") == 300
    assert coroutine.endswith("!in_coroutine;allocate!descend;allocate!descend;allocate!leak_record")
    assert again == [deep, coroutine]


def test_sampling_is_fair_to_small_blocks_in_a_rhythm_that_divides_the_interval(culprit, allocate):
    culprit("record", "--profile", "heap", "--heap-interval", "32KB", "--", allocate, "rhythm", "leak")
    allocated = by_function(culprit, FILE, "--allocated")
    # Each bound is over six standard deviations.
    assert allocated["allocate!small_blocks"] == pytest.approx(256e6, rel=0.07)
    assert allocated["allocate!large_block"] == pytest.approx(768e6, rel=0.04)
    assert by_function(culprit, FILE) == {"allocate!leak_record": pytest.approx(LEAKED, rel=0.35)}


def test_by_default_one_block_is_taken_for_every_256_kb(culprit, allocate):
    culprit("record", "--profile", "heap", "--", allocate, "rhythm", "threads")
    [row] = culprit.sql(FILE, "select count(*) n, count(freed_ms) freed from heap where stack not like '%pthread_cr%'")
    assert row["n"] == pytest.approx((1024e6 + 80_000 * 248) / 262144, rel=0.1) and row["freed"] == row["n"]


def test_a_leak_shows_after_the_recorder_is_killed_and_the_program_goes_on(culprit, allocate, piped):
    script = f"echo $LD_PRELOAD; exec {allocate} leak wait threads wait"
    recorder = piped(culprit.command(*EXACT, "--", "sh", "-c", script), cwd=culprit.folder)
    library = Path(recorder.stdout.readline().decode().strip())
    assert recorder.stdout.read(1) == b"."
    [trace] = wait_until(lambda: [path for path in culprit.folder.glob(FILE + "*") if leak_is_in(culprit, path)])
    recorder.kill()
    recorder.stdin.write(b".")
    assert recorder.stdout.read(1) == b"."
    library.unlink()
    assert leak_is_in(culprit, trace)


def test_a_ring_keeps_a_leak_that_is_older_than_it(culprit, allocate):
    culprit(*EXACT, "--keep", "1s", "--", "sh", "-c", f"sleep 4 | {allocate} leak wait")
    assert leak_is_in(culprit, FILE)
    assert culprit.sql(FILE, "select count(*) n from heap where function = 'decoy'") == [{"n": 0}]


def test_dated_files_count_a_lasting_block_once(culprit, allocate):
    culprit(*EXACT, "--rotate-every", "1s", "-o", "part.culprit", "--", "sh", "-c", f"sleep 2.5 | {allocate} leak wait")
    parts = sorted(culprit.folder.glob("part-*.culprit"), reverse=True)
    culprit("merge", *parts, "-o", FILE)
    assert len(parts) > 1 and leak_is_in(culprit, FILE)
    assert len(culprit.sql(FILE, "select distinct pid, start_ms from processes")) == 3
    leak = ["--of", "heap", "--include", "leak_record"]
    assert culprit.json("top", *parts, *leak)["total"] == LEAKED
    assert culprit.json("top", FILE, *leak, *(word for part in parts for word in ("--baseline", part)))["total"] == 0
    assert culprit.rows("sql", *parts, "select total(bytes) held from heap where function = 'leak_record'") == [
        {"held": LEAKED}]
    # Files that do not meet, such as two copies, are added.
    assert culprit.json("top", parts[0], parts[0], *leak)["total"] == 2 * LEAKED


def test_a_program_that_overwrites_its_ring_spoils_only_its_own_records(culprit, compile_program, allocate):
    scribble = compile_program("tests/memory/programs/scribble.c", "-fno-strict-aliasing", "-I", ROOT / "src")
    done = culprit(*EXACT, "--", "sh", "-c", f"{scribble}; {allocate} leak")
    assert "overwrote its heap records" in done.stderr and leak_is_in(culprit, FILE)


def test_a_program_with_its_own_malloc_fails_the_recording(culprit, compile_program):
    assert "it has a malloc of its own" in culprit.error(*EXACT, "--", compile_program(*OWN_MALLOC))


def test_the_library_is_removed_and_the_users_own_preload_is_kept(culprit):
    ours, theirs = culprit(*EXACT, "--", "sh", "-c", "LD_PRELOAD=$LD_PRELOAD:libm.so.6 exec sh -c 'echo $LD_PRELOAD'"
                           ).stdout.strip().split(":")
    assert re.search("culprit-heap-.*so", ours) and not Path(ours).exists() and theirs == "libm.so.6"


def test_the_library_is_removed_once_a_killed_command_is_gone(culprit):
    script = "echo $LD_PRELOAD; exec sleep 60"
    library = culprit(*EXACT, "--duration", "300ms", "--kill", "--", "sh", "-c", script).stdout
    assert "culprit-heap-" in library and not Path(library.strip()).exists()


def test_what_the_command_is_told_of_the_recorder_is_plain_text(culprit):
    setting = culprit(*EXACT, "--", "printenv", "CULPRIT_HEAP").stdout
    assert re.fullmatch("0 culprit-provider-[0-9a-f]{16}\n", setting)


def test_a_static_program_is_refused_and_a_static_child_is_named(culprit, compile_program):
    static = compile_program(ALLOCATE, "-static")
    assert re.search("statically linked.*--pid", culprit.error(*EXACT, "--", static, "leak"))
    assert "the heap of allocate is missing" in culprit.error(*EXACT, "--", "sh", "-c", f"{static} leak; true")


@needs_root
def test_the_command_runs_as_the_user_of_sudo(culprit, allocate):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        culprit(*EXACT, "--", shutil.copy(allocate, folder), "leak",
                env={"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})
    assert leak_is_in(culprit, FILE)


def record_running(culprit, piped, program, steps, *options, status=0):
    process = piped([program, "wait", *steps])
    assert process.stdout.read(1) == b"."
    with culprit.start("record", *options, "--pid", process.pid) as recorder:
        wait_until(lambda: any(map(has_begun, culprit.folder.glob(FILE + "*"))) or recorder.poll() is not None)
        process.stdin.write(b".")
    assert recorder.returncode == status


@needs_root
@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_a_running_process_is_probed(culprit, piped, compile_program, flags):
    record_running(culprit, piped, compile_program(ALLOCATE, *flags), ["leak", "entries"], "--profile", "heap-exact")
    check_exact_leak(culprit, FILE)
    check_every_entry(culprit, FILE)


@needs_root
@pytest.mark.parametrize("way", ["exit", "exec"])
def test_a_running_process_that_outlives_its_first_thread_fails_the_recording(culprit, piped, compile_program, way):
    program = compile_program("tests/memory/programs/first_thread.c")
    record_running(culprit, piped, program, [way], "--profile", "heap-exact", status=1)
    assert "probes stopped early" in culprit("info", FILE).stderr


@needs_root
def test_other_stacks_pass_through_the_probed_allocator(culprit, piped, allocate):
    record_running(culprit, piped, allocate, ["leak"], "--profile", "cpu,heap,memory", "--interval", "0.25ms")
    rows = culprit.sql(FILE, "select stack from memory where stack like '%malloc%'")
    assert rows and all(row["stack"].startswith("allocate!_start;") for row in rows)
    [row] = culprit.sql(FILE, "select count(*) n, avg(stack like 'allocate!_start;%') whole from cpu "
                              "where stack not like '%do_exit%'")
    assert row["n"] > 100 and row["whole"] > 0.994


@needs_root
def test_sized_frees_are_probed(culprit, piped, compile_program):
    record_running(culprit, piped, compile_program(*OWN_MALLOC), [], "--profile", "heap-exact")
    rows = culprit.sql(FILE, "select size, freed_ms is null held from heap order by time_ms")
    assert [tuple(row.values()) for row in rows] == [(1, 0), (2, 0), (3, 0), (4, 1)]


@needs_root
def test_an_allocators_own_new_fails_the_recording_of_a_running_process_only_if_it_is_called(
        culprit, piped, compile_program):
    record_running(culprit, piped, compile_program(ALLOCATE, *JEMALLOC), ["leak"], "--profile", "heap-exact")
    assert leak_is_in(culprit, FILE)
    (culprit.folder / FILE).unlink()
    record_running(culprit, piped, compile_program(OBJECTS, *JEMALLOC), [], "--profile", "heap-exact", status=1)
    assert "new of its own" in culprit("info", FILE).stderr


@needs_root
def test_a_running_process_is_sampled_fairly(culprit, piped, allocate):
    record_running(culprit, piped, allocate, ["leak"], "--profile", "heap", "--heap-interval", "8KB")
    assert by_function(culprit, FILE) == {"allocate!leak_record": pytest.approx(LEAKED, rel=0.17)}
    assert by_function(culprit, FILE, "--allocated")["allocate!decoy"] == pytest.approx(4 * LEAKED, rel=0.07)


def test_a_running_process_needs_bpf(culprit, piped, allocate):
    process = piped([allocate, "wait"])
    assert "needs root" in culprit.error(*EXACT, "--no-bpf", "--pid", process.pid)

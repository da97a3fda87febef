"""Makes a folder of seeds for each target, from the tests' writers, culprit's exports and small programs.

The same source gives the same bytes. No file of the corpus is used.
"""
import gzip
import io
import lzma
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HERE = ROOT / "fuzz/seeds"
CULPRIT = ROOT / "build/culprit"
sys.path[:0] = [str(ROOT / "tests" / folder) for folder in ("", "etl", "formats", "pdb")]

import pdb_writer  # noqa: E402
import test_etl_events  # noqa: E402
import test_readers  # noqa: E402
import windows_build  # noqa: E402

LARGEST_SEED = 48 << 10
ETL_BUFFER_SIZE_AT = 104
SEGMENT_START = struct.Struct("<12sII4sB")  # magic and version; a block's size, checksum and head; a column's size
# These tests write a file for nearly every kind of record, and leave it in their folders.
WRITING_TESTS = ["etl/test_etl_kernel.py", "etl/test_etl_events.py", "etl/test_dotnet_events.py",
                 "etl/test_nettrace.py", "formats/test_perf_data.py",
                 "etl/test_etl_container.py::test_every_form_gives_the_same_samples"]
# Small traces that have many tables between them.
CONVERTED_TESTS = (r"test_(waits_have|disk_req|file_op|tcp_goes|heap_blocks|interrupts|counters|the_gc|the_jit|"
                   r"exceptions|spans_pair|tracelogging|each_lifetime|tracepoint)\w*0$")

VIEWS = """culprit-view 1

# A comment.
[large reads]
table = files
by = process,path,fields.name
columns = count,bytes,p99(duration_ms),max(ratio)
sort = -count
where = bytes > 1KB or
| path contains app
start = 1ms
end = 1s
""", "culprit-view 1\n[files]\nby = thread,stack\ntree = true\ndepth = 3\nsearch = run\nprocess = app\n"

PERF_MAP = """1000 40 JS:*parse /app/a.js:3:9
0x1020 0x4000 py::parse:/app/a.py
9000 10 int32 [App] Shop.Cart::Total(int32)[OptimizedTier1OSR]
1000 20 long shop.Cart.total(int)
7f00 8 Lshop/Cart;::total
"""

KALLSYMS = """ffffffff81000000 T _stext
ffffffff81000100 t do_work.cold
ffffffff81000200 D data
ffffffff81000400 t ext4_read\t[ext4]
ffffffff81000800 t bpf_prog_0123456789abcdef_sample\t[bpf]
"""


def output_of(work, *command):
    return subprocess.run(command, cwd=work, check=True, capture_output=True).stdout


def with_small_buffers(etl):
    """The writer's buffers are nearly all padding, in which a change would be wasted."""
    buffers = []
    while etl:
        size, used = struct.unpack_from("<II", etl)
        buffers.append((size, bytearray(etl[:min(size, used)])))
        etl = etl[size:]
    whole_size, header = buffers[0]
    small_size = max(1024, *(len(buffer) for _, buffer in buffers))
    struct.pack_into("<I", header, ETL_BUFFER_SIZE_AT, small_size)
    return b"".join(struct.pack("<I", small_size) + buffer[4:].ljust(small_size - 4, b"\xff")
                    if size == whole_size else buffer for size, buffer in buffers)


def converted(work, path):
    """As a .culprit file, with 1 in place of its random id. The target mends the checksum."""
    output_of(work, CULPRIT, "export", path, "-o", "converted.culprit")
    data = (work / "converted.culprit").read_bytes()
    magic, size, _, head, id_size = SEGMENT_START.unpack_from(data)
    column_of_ones = b"\0\0\2\1"
    return (SEGMENT_START.pack(magic, size - id_size + len(column_of_ones), 0, head, len(column_of_ones)) +
            column_of_ones + data[SEGMENT_START.size + id_size:])


def written_by_tests(work):
    # A test that fails has still written its file, and is reported by the tests' own run.
    subprocess.run([sys.executable, "-m", "pytest", f"--basetemp={work}/tests", "-k", "not 4_gb", *WRITING_TESTS],
                   cwd=ROOT / "tests", capture_output=True,
                   env={**os.environ, "CULPRIT_BUILD": "build", "CULPRIT_CORPUS": str(work / "no corpus")})
    for path in sorted((work / "tests").glob("*[0-9]/*")):
        data = path.read_bytes() if path.is_file() else b""
        if path.suffix == ".etl":
            yield "etl", with_small_buffers(data)
        elif data.startswith(b"Nettrace"):
            yield "nettrace", data
        elif data.startswith(b"PERFILE2"):
            yield "perf", data
        else:
            continue
        if re.match(CONVERTED_TESTS, path.parent.name):
            yield "culprit", converted(work, path)


def texts_and_exports(work):
    for name, (text, _) in test_readers.TEXTS.items():
        yield name, text.encode()
    yield "pprof", test_readers.PPROF
    yield "manifest", test_etl_events.MANIFEST.replace("UTF-16", "UTF-8").encode()
    example = ROOT / "examples/split.culprit"
    for name in ("folded", "perfview", "speedscope", "pprof"):
        output_of(work, CULPRIT, "export", example, "--format", name, "-o", name)
        data = (work / name).read_bytes()
        yield name, gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    output_of(work, CULPRIT, "baseline", example, example, "-o", "baseline.json")
    yield "wprp", output_of(work, CULPRIT, "profiles", "--wprp", "--profile", "cpu,waits", "--provider", "Shop")
    yield "baseline", (work / "baseline.json").read_bytes()


def archives(work):
    packed = gzip.compress(test_readers.FOLDED.encode(), mtime=0)
    yield "archive", packed
    yield "archive", lzma.compress(test_readers.XML.encode())
    members = io.BytesIO()
    with zipfile.ZipFile(members, "w") as archive:
        for name, data in [("perf.data.txt", test_readers.SCRIPT), ("perf-90.map", PERF_MAP), ("a.gz", packed)]:
            archive.writestr(zipfile.ZipInfo(name), data)
    yield "archive", members.getvalue()


def elf_files(work):
    def build(source, *flags):
        output_of(work, "gcc", "-O2", f"-ffile-prefix-map={ROOT}=.", f"-ffile-prefix-map={work}=.", "-nostdlib",
                  "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16", ROOT / source, "-o", "elf", *flags)
        return (work / "elf").read_bytes()

    library = "-shared", "-fPIC"
    yield "go", build("fuzz/seeds/go_table.s", "-static", "-s")
    yield "elf", build("tests/pdb/programs/inlining.cc", "-g", *library)
    yield "elf", build("tests/symbols/programs/two_functions.c", "-gdwarf-4", "-gz", *library)
    yield "elf", build("tests/symbols/programs/two_functions.c", "-g", "-Wl,--compress-debug-sections=zstd", *library)
    yield "elf", build("examples/recursion.c", "-s", *library)
    for form in ("-gdwarf-3", "-gdwarf-4", "-gdwarf-5", "-gdwarf64"):
        build("tests/pdb/programs/inlining.cc", "-g", form, "-gno-as-loc-support", "-ffunction-sections", *library)
        output_of(work, "objcopy", "--dump-section", ".debug_line=lines", "elf")
        yield "dwarf-lines", (work / "lines").read_bytes()
    frames = "tests/symbols/programs/awkward_frames.c"
    yield "unwind", build(frames, "-s", *library)
    yield "unwind", build(frames, "-g1", "-fno-asynchronous-unwind-tables", *library)


def windows_files(work):
    def compile_object(name, *flags):
        windows_build.compile_object(windows_build.PROGRAMS / name, work / "a.obj", flags=flags)

    compile_object("decorations.cc", "-O0")
    for name in re.findall(rb" (\?\S+)", output_of(work, "llvm-nm", "a.obj")):
        yield "undecorate", name
    pdb, code = pdb_writer.Pdb(), pdb_writer.TEXT_RVA
    inner = pdb.site("inner", 30, [11, 0x24, 4, 8])
    pdb.procedure(code, 0x100, "outer", pdb.site("middle", 20, [3, 2, 6, 4, 12, 0x20, 1], inner))
    pdb.lines(code, 0x100, {0: 10, 0x20: 11})
    pdb.public(code + 0x200, "?run@Task@@QEAAXH@Z")
    yield "pdb", pdb.bytes()


def jit_files(work):
    def record(kind, body):
        return struct.pack("<IIQ", kind, 16 + len(body), 1000 + kind) + body

    lines = record(2, struct.pack("<QQ", 0x1000, 2) + b"".join(
        struct.pack("<QII", 0x1040 + 4 * line, line, 0) + b"/app/a.js\0" for line in (1, 2)))
    load = record(0, struct.pack("<IIQQQQ", 7, 7, 0x1000, 0x1000, 16, 1) + b"JS:*parse /app/a.js:3:9\0" + bytes(16))
    move = record(1, struct.pack("<IIQQQQQ", 7, 7, 0x2000, 0x1000, 0x2000, 16, 1))
    yield "jitdump", struct.pack("<6IQQ", 0x4A695444, 1, 40, 62, 0, 7, 0, 0) + lines + load + move
    yield "perf-map", PERF_MAP.encode()
    yield "kallsyms", KALLSYMS.encode()


def recorder_inputs(work):
    site = b"\2Shop\0Order\0" + b"".join(bytes([kind]) + b"f\0" for kind in range(1, 8)) + b"\0"
    body = struct.pack("<8Q", 9, 1, 2, 3, 1, 4, 5, 6) + struct.pack("<QQQ", 2, 7, 0x1010)
    event = struct.pack("<IIQIHBB", 24 + len(body) + 1, 1, 5, 7, 1, 2, 1) + body
    padding = struct.pack("<I12x", 16 + 3)
    yield "ring", site + struct.pack("<QQQ", 0, 2 * len(event) + 16, 1) + event + padding + event
    yield "control", b"\7\1\0\0\0" + b"name\0" * 8 + bytes(range(0, 26, 2))
    yield "control", b"\2deployed"


def typed(work):
    for view in VIEWS:
        yield "view", view.encode()
    for target, lines in re.findall(r"^\[(\w+)\]\n((?:.+\n)+)", (HERE / "typed.ini").read_text(), re.MULTILINE):
        for line in lines.splitlines():
            yield target, line.encode()


def make_seeds(folder):
    shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory() as work:
        seeds = [seed for source in (written_by_tests, texts_and_exports, archives, elf_files, windows_files,
                                     jit_files, recorder_inputs, typed) for seed in source(Path(work))]
    for number, (target, data) in enumerate(dict.fromkeys(seeds)):
        if len(data) <= LARGEST_SEED:
            (folder / target).mkdir(parents=True, exist_ok=True)
            (folder / target / f"{number:04}").write_bytes(data)

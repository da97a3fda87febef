"""Compressed debug information gives the same names as plain, and a large amount of it stays out of memory."""
import os
import random
import re
import resource
import subprocess

import pytest
from naming import PROGRAMS, every_address, our_chains, run
from recorded import needs_root

MB = 1 << 20


@pytest.fixture
def plain(tmp_path):
    run("g++", "-O2", "-g", "-o", tmp_path / "plain", PROGRAMS / "shapes.cc")
    return tmp_path / "plain"


def compress(plain, method, padded=None, megabytes=0):
    """The padding shrinks about as much as real sections do."""
    packed, section = plain.with_name("packed"), plain.with_name("section")
    if padded:
        run("objcopy", f"--dump-section={padded}={section}", plain, packed)
        with section.open("ab") as file:
            file.write(b"".join(random.Random(n).randbytes(100) + bytes(924) for n in range(1024)) * megabytes)
    run("objcopy", *[f"--update-section={padded}={section}"] * bool(padded), plain, packed)
    run("objcopy", f"--compress-debug-sections={method}", packed)
    return packed


def peak_megabytes(build, program, address):
    report = program.with_name("peak")
    subprocess.run(["time", "--format", "%M", "--output", report, build / "tests/name_addresses", program],
                   input=f"{address:x}\n", text=True, capture_output=True, check=True)
    return int(report.read_text()) / 1024


@pytest.mark.parametrize("method, megabytes", [("zlib", 0), ("zstd", 0), ("zlib", 20), ("zstd", 1)])
def test_names_are_those_of_the_plain_file(build, plain, method, megabytes):
    addresses = every_address(plain)
    expected = our_chains(build, plain, addresses)
    assert max(map(len, expected)) > 1
    assert our_chains(build, compress(plain, method, ".debug_str", megabytes), addresses) == expected


@pytest.mark.parametrize("options", [{"env": {**os.environ, "TMPDIR": "/nonexistent"}},
                                     {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (MB, MB))}])
def test_names_need_no_room_for_a_scratch_file(build, plain, options):
    addresses = every_address(plain)
    assert our_chains(build, compress(plain, "zlib", ".debug_str", 20), addresses, **options) == \
        our_chains(build, plain, addresses)


@pytest.mark.parametrize("section", [".debug_str", ".debug_loclists"])
def test_a_large_section_takes_little_memory(build, plain, section):
    address = every_address(plain)[0]
    packed = compress(plain, "zlib", section, 80)
    assert peak_megabytes(build, packed, address) < peak_megabytes(build, plain, address) + 30


@pytest.mark.parametrize("method", ["zlib", "zstd"])
def test_a_damaged_section_leaves_the_symbols_names(build, plain, method):
    packed, section = compress(plain, method), plain.with_name("section")
    addresses = every_address(plain)
    run("objcopy", f"--dump-section=.debug_info={section}", packed, os.devnull)
    whole = section.read_bytes()
    packed.write_bytes(packed.read_bytes().replace(whole, whole[:40] + bytes(len(whole) - 40)))
    assert our_chains(build, packed, addresses) == \
        [[chain[-1]._replace(file="", line=0)] for chain in our_chains(build, plain, addresses)]


@needs_root
@pytest.mark.parametrize("options, writes_scratch", [((), True), (("--in-memory",), False)])
def test_a_recording_in_memory_writes_no_scratch_file(culprit, tmp_path, options, writes_scratch):
    run("gcc", "-O2", "-g", "-o", tmp_path / "plain", PROGRAMS.parents[2] / "bench/programs/fixed_work.c")
    packed, folder = compress(tmp_path / "plain", "zlib", ".debug_str", 20), tmp_path / "scratch"
    folder.mkdir()
    os.utime(folder, (0, 0))
    culprit.env["TMPDIR"] = str(folder)
    culprit("record", "--keep", "60s", *options, "-o", "trace", "--", packed)
    assert re.search(r"^packed .* names and lines$", culprit("symbols", "status", "trace").stdout, re.MULTILINE)
    assert (folder.stat().st_mtime != 0) == writes_scratch

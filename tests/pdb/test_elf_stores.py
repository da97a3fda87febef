"""The symbols commands on ELF programs and their debug files."""
import re
from types import SimpleNamespace

import pytest
from symbol_server import SymbolServer
from windows_build import PROGRAMS, tool

BUILD_ID = "ab" + "cd" * 19
STORED = f".build-id/ab/{BUILD_ID[2:]}"


@pytest.fixture
def program(compile_program, build, tmp_path):
    """A stripped program, its debug file, and a recording of it with no names."""
    full = compile_program(PROGRAMS / "inlining.cc", "-std=c++17", f"-Wl,--build-id=0x{BUILD_ID}")
    address = int(re.search(r"(\w+) T _ZN8geometry7project", tool("nm", full))[1], 16)
    stripped, debug = tmp_path / "app", tmp_path / "out/app.dbg"
    debug.parent.mkdir()
    tool("objcopy", "--only-keep-debug", full, debug)
    tool("strip", "-o", stripped, full)
    tool(build / "tests/write_elf_sample", tmp_path / "app.culprit", stripped, address)
    return SimpleNamespace(full=full, stripped=stripped, debug=debug, address=address)


def functions(culprit):
    return {row["name"] for row in culprit.rows("top", "app.culprit")}


def test_lookup_agrees_with_addr2line(culprit, program):
    addresses = [hex(program.address + offset) for offset in range(0, 40, 4)]
    expected = [[int(line) for line in re.findall(r":(\d+)", tool("addr2line", "-i", "-e", program.full, address))]
                for address in addresses]
    assert max(map(len, expected)) == 3
    culprit("symbols", "add", program.debug, "--store", "store")
    for arguments in ([program.full], [program.debug], [program.stripped, "--symbols", "srv*store"]):
        rows = culprit.rows("symbols", "lookup", *arguments, *addresses)
        assert [[frame["line"] for frame in row["frames"]] for row in rows] == expected
        assert {row["frames"][-1]["function"] for row in rows} == {"geometry::project"}


def test_apply_finds_what_add_filed_after_the_program_is_gone(culprit, program, tmp_path):
    culprit("symbols", "add", program.stripped, "out", "--store", "store")
    assert (tmp_path / f"store/{STORED}").read_bytes() == program.stripped.read_bytes()
    assert (tmp_path / f"store/{STORED}.debug").read_bytes() == program.debug.read_bytes()
    program.stripped.unlink()
    assert "app!?" in functions(culprit)
    culprit("symbols", "apply", "app.culprit", "--symbols", "store")
    (tmp_path / "store").rename(tmp_path / "gone")
    assert "app!geometry::project" in functions(culprit)
    assert culprit.rows("symbols", "status", "app.culprit")[0]["with_lines"] == 1


def test_apply_to_a_cut_recording(culprit, program, tmp_path):
    recording = tmp_path / "app.culprit"
    recording.write_bytes(recording.read_bytes()[:-3])
    culprit("symbols", "apply", recording, "--symbols", program.debug)
    assert "app!geometry::project" in functions(culprit) and culprit.json("info", recording)["truncated"]


def test_fetch_gathers_the_program_and_its_debug_file(culprit, program, tmp_path):
    culprit("symbols", "fetch", "app.culprit", "--symbols", program.debug, "--store", "offline")
    assert (tmp_path / f"offline/{STORED}").exists() and (tmp_path / f"offline/{STORED}.debug").exists()


def test_a_program_with_no_build_id_cannot_be_added(culprit, compile_program):
    anonymous = compile_program(PROGRAMS / "inlining.cc", "-std=c++17", "-Wl,--build-id=none")
    assert "--build-id" in culprit.error("symbols", "add", anonymous, "--store", "store")


@pytest.mark.parametrize("sent", [0, 100], ids=["no answer", "part of one"])
def test_a_silent_debuginfod_is_given_up_after_the_symbol_timeout(culprit, program, sent):
    debug = program.debug.read_bytes()

    def fall_silent(handler):
        if sent:
            handler.send(debug[:sent], size=len(debug))
        server.stall(handler)

    server = SymbolServer()
    env = {"DEBUGINFOD_URLS": server.url, "DEBUGINFOD_TIMEOUT": "3600", "no_proxy": "*"}
    path = f"/buildid/{BUILD_ID}/debuginfo"
    try:
        server.replies[path] = fall_silent
        assert "lacks symbols" in culprit("top", "app.culprit", "--symbol-timeout", "200ms", env=env).stderr
        assert path in server.requests
        server.replies[path] = debug
        assert "geometry::project" in culprit("top", "app.culprit", "--retry-symbols", env=env).stdout
    finally:
        server.close()

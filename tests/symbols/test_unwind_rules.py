"""The unwind rules against libdw's, and against the truth at every instruction of a running program."""
import json

import pytest
from naming import PROGRAMS, run

LIBRARIES = "/usr/lib/x86_64-linux-gnu"


def compare(build, path):
    return json.loads(run(build / "tests/compare_unwind_rules", path))


@pytest.mark.parametrize("path", [f"{LIBRARIES}/libc.so.6", f"{LIBRARIES}/ld-linux-x86-64.so.2",
                                  f"{LIBRARIES}/libcrypto.so.3", f"{LIBRARIES}/libstdc++.so.6", "/usr/bin/python3"])
def test_rules_agree_with_libdw(build, path):
    tally = compare(build, path)
    assert tally["differ"] == 0
    assert tally["agree"] > 500 * max(tally["unsupported"], 1)


@pytest.mark.parametrize("flags", [(), ("-gz=zlib",), ("-gdwarf-4", "-no-pie")])
def test_debug_frame_serves_where_eh_frame_is_absent(build, compile_program, flags):
    source = PROGRAMS / "two_functions.c"
    program = compile_program(source, "-fno-asynchronous-unwind-tables", *flags)
    assert ".debug_frame" in run("readelf", "-SW", program)
    tally = compare(build, program)
    assert tally == compare(build, compile_program(source, *flags))
    assert tally["differ"] == 0 and tally["agree"] > 0


@pytest.mark.unsanitized
@pytest.mark.parametrize("compiler, flags", [("gcc", []), ("gcc", ["-fcf-protection", "-Wl,-z,ibtplt"]),
                                             ("gcc", ["-Wl,--no-ld-generated-unwind-info"]),
                                             ("clang", ["-fuse-ld=lld"])])
def test_stack_is_whole_at_every_instruction(build, tmp_path, compiler, flags):
    library = tmp_path / "awkward.so"
    run(compiler, "-O2", "-shared", "-fPIC", "-Wl,-z,lazy", *flags, "-o", library, PROGRAMS / "awkward_frames.c",
        "-l:libcrypto.so.3")
    # Without this, OpenSSL's choice of code, and so the test, would depend on the processor.
    tally = json.loads(run(build / "tests/walk_each_instruction", library, env={"OPENSSL_ia32cap": "0:0"}))
    assert tally["steps"] > 5000
    assert tally["wrong"] == 0


@pytest.mark.unsanitized
@pytest.mark.parametrize("compiler, source, flags", [
    ("gcc", "bare_assembly.S", []), ("gcc", "awkward_frames.c", ["-O2"]), ("gcc", "awkward_frames.c", ["-O0"]),
    ("clang", "awkward_frames.c", ["-Os"])])
def test_code_with_no_rules_is_whole_at_every_instruction(build, tmp_path, compiler, source, flags):
    library = tmp_path / "libbare.so"
    run(compiler, "-shared", "-fPIC", "-fno-asynchronous-unwind-tables", "-s", *flags, "-o", library,
        PROGRAMS / source, "-l:libcrypto.so.3")
    tally = json.loads(run(build / "tests/walk_each_instruction", library, env={"OPENSSL_ia32cap": "0:0"}))
    assert tally["steps"] > 100
    assert tally["wrong"] == 0


@pytest.mark.parametrize("name", ["libc.so.6", "libcrypto.so.3", "libsqlite3.so.0"])
def test_rules_that_are_inferred_from_instructions_agree_with_the_compilers(build, name):
    tally = json.loads(run(build / "tests/compare_inferred_rules", f"{LIBRARIES}/{name}"))
    assert tally["differ"] < 0.003 * tally["agree"]
    assert tally["missing"] < 0.04 * tally["agree"]


@pytest.mark.parametrize("megabytes, is_inferred", [(31, True), (33, False)])
def test_no_rules_are_inferred_for_a_file_with_too_much_code(build, tmp_path, megabytes, is_inferred):
    source = tmp_path / "large.s"
    source.write_text(f".cfi_startproc; ret; .cfi_endproc; .fill {megabytes << 17}, 8, 0x841f0f")
    run("gcc", "-shared", "-nostdlib", "-o", tmp_path / "large.so", source)
    tally = json.loads(run(build / "tests/compare_inferred_rules", tmp_path / "large.so"))
    assert (tally["agree"], tally["missing"]) == ((1, 0) if is_inferred else (0, 1))

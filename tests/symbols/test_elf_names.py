"""Names, inline frames and lines of ELF files: against LLVM, and wherever the debug information is kept."""
import functools
import http.server
import lzma
import os
import random
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from naming import PROGRAMS, Frame, build_id, every_address, functions, llvm_chains, our_chains, run

SMALL = PROGRAMS / "two_functions.c"
LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"


def places(chain):
    return [(Path(frame.file).name, frame.line) if frame.line else None for frame in chain]


def names(chain):
    return [frame.function for frame in chain]


@pytest.mark.parametrize("command", ["g++", "g++ -gdwarf-4 -no-pie -gz", "g++ -gsplit-dwarf", "g++ -flto",
                                     "clang++ -fuse-ld=lld -ffunction-sections -Wl,--gc-sections"])
def test_inline_chains_agree_with_llvm(build, tmp_path, command):
    program = tmp_path / "shapes"
    run(*command.split(), "-O2", "-g", "-o", program, PROGRAMS / "shapes.cc", cwd=tmp_path)
    addresses = every_address(program)
    ours = our_chains(build, program, addresses)
    assert [places(chain) for chain in ours] == [places(chain) for chain in llvm_chains(program, addresses)]
    assert ["geometry::(anonymous namespace)::square", "geometry::Shape<int>::area"] in map(names, ours)
    assert not [name for chain in ours for name in names(chain) if re.search(r"^_Z|\.(cold|isra|constprop)", name)]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("compiler", ["gcc", "gcc -gdwarf-2 -gz=zlib-gnu", "gcc -gdwarf64 -gno-as-loc-support", "clang",
                                      "clang -gdwarf-4", "gcc -fno-function-sections"])
def test_discarded_code_lends_no_lines_or_names(build, tmp_path, compiler, linker):
    if linker == "lld":
        compiler = compiler.removesuffix(" -gz=zlib-gnu")
    source, program = PROGRAMS / "discarded.c", tmp_path / "discarded"
    name, *flags = compiler.split()
    start = 1
    for _ in range(2):  # the second time, a discarded function starts inside main
        run(name, "-O2", "-g", "-ffunction-sections", *flags, f"-fuse-ld={linker}", "-pie", "-fPIE",
            "-Wl,--gc-sections", f'-DPADDING="{start}"', "-o", program, source)
        known = functions(program)
        start, size = known["main"]
    assert not [name for name in known if name.startswith("unused")]
    marked = {text.split("// in ")[1]: number for number, text in enumerate(source.read_text().splitlines(), 1)
              if "// in " in text}
    chains = our_chains(build, program, range(start, start + size))
    assert [Frame(name, str(source), marked[name]) for name in ("kept", "main")] in chains
    assert {tuple(names(chain)) for chain in chains} == {("main",), ("kept", "main")}
    assert min(frame.line for chain in chains for frame in chain if frame.line) >= marked["kept"] - 2
    assert our_chains(build, program, [known["_start"][0]]) == [[Frame("_start", "", 0)]]


def test_libc_is_named_from_its_debug_package(build):
    identity = build_id(LIBC)
    debug = f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"
    known = functions(debug)
    addresses = [start + size // 2 for start, size in sorted(known.values())[::8]]
    assert list(map(places, our_chains(build, LIBC, addresses))) == list(map(places, llvm_chains(LIBC, addresses)))
    public = ["malloc", "free", "read", "qsort_r", "_int_malloc"]
    assert [chain[-1].function for chain in our_chains(build, LIBC, [known[name][0] for name in public])] == public


@pytest.mark.parametrize("target", ["armv7-linux-gnueabihf -Wa,-mthumb", "aarch64-linux-gnu"])
def test_arm_code_is_named_for_its_functions_and_not_its_mapping_symbols(build, tmp_path, target):
    source, program = tmp_path / "arm.s", tmp_path / "arm"
    source.write_text("unsized: nop\nnop\n.type sized, %function\nsized: nop\nnop\n.size sized, . - sized\n")
    run(*f"clang --target={target} -fuse-ld=lld -nostdlib -static -Wl,-Ttext=0x400000,-e,0".split(), "-o",
        program, source)
    addresses = range(0x400000, 0x400010, 4) if target.startswith("aarch64") else range(0x400000, 0x400008, 2)
    assert list(map(names, our_chains(build, program, addresses))) == [["unsized"]] * 2 + [["sized"]] * 2


def test_rust_and_odd_symbols_are_made_readable(build, tmp_path):
    expected = {
        "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
        "_ZN3foo3bar17h0123456789abcdefE.llvm.123": "foo::bar",
        "_RNvNtCs1234_7mycrate6parser5parse": "mycrate::parser::parse",
        "_ZNK3Foo4sizeEi.isra.0.cold": "Foo::size",
        "plain.part.0": "plain",
        "plain.partial": "plain.partial",
        "_Znot_mangled": "_Znot_mangled",
    }
    (tmp_path / "names.s").write_text("".join(f".type {s},@function\n{s}: ret\n.size {s},1\n" for s in expected))
    run("gcc", "-shared", "-nostdlib", "-o", "names.so", "names.s", cwd=tmp_path)
    known = functions(tmp_path / "names.so")
    chains = our_chains(build, tmp_path / "names.so", [known[symbol][0] for symbol in expected])
    assert [chain[0].function for chain in chains] == list(expected.values())


@pytest.mark.parametrize("flags", [(), ("-Wl,-z,now",), ("-fcf-protection", "-Wl,-z,ibtplt"), ("-fuse-ld=lld",)])
def test_plt_stubs_are_named_for_their_targets(build, compile_program, flags):
    program = compile_program(SMALL, *flags)
    labels = re.findall(r"^(\w+) <(\w+@plt)>:", run("objdump", "-d", program), re.M)
    stubs = {name: int(address, 16) for address, name in labels}
    assert "puts@plt" in stubs
    assert [chain[0].function for chain in our_chains(build, program, [a + 1 for a in stubs.values()])] == list(stubs)


def test_an_exported_label_does_not_swallow_the_stripped_assembly_after_it(build, tmp_path):
    source, library = tmp_path / "labels.s", tmp_path / "liblabels.so"
    source.write_text(".globl public\npublic: jz 1f; ret; 1: nop; ret\nhidden: nop; ret\n")
    run("gcc", "-shared", "-nostdlib", "-s", "-o", library, source)
    start = int(re.search(r"(\w+) T public", run("nm", "-D", library))[1], 16)
    last_of_public, in_hidden = our_chains(build, library, [start + 4, start + 5])
    assert [frame.function for frame in last_of_public] == ["public"]
    assert "public" not in [frame.function for frame in in_hidden]


class Split:
    """A stripped program, and its debug file in a folder where nothing looks."""

    def __init__(self, original, folder):
        self.program = folder / "program"
        self.debug = folder / "away/program.debug"
        self.debug.parent.mkdir()
        self.address = functions(original)["work"][0]
        run("objcopy", "--only-keep-debug", original, self.debug)
        run("strip", "-o", self.program, original)

    def link(self):
        run("objcopy", f"--add-gnu-debuglink={self.debug}", self.program)

    def frame(self, build, *folders, **options):
        return our_chains(build, self.program, [self.address + 1], *folders, **options)[0][-1]

    @property
    def nameless(self):
        return Frame(f"+0x{self.address:x}", "", 0)


@pytest.fixture
def split(compile_program, tmp_path):
    return Split(compile_program(SMALL), tmp_path)


def is_fully_named(frame):
    return frame.function == "work" and frame.file == str(SMALL) and frame.line > 0


def test_stripped_function_goes_by_its_start(build, split):
    assert split.frame(build) == split.nameless


@pytest.mark.parametrize("place", ["program.debug", ".debug/program.debug"])
def test_debug_link_is_followed(build, split, tmp_path, place):
    split.link()
    (tmp_path / place).parent.mkdir(exist_ok=True)
    split.debug.rename(tmp_path / place)
    assert is_fully_named(split.frame(build))


def test_debug_file_is_found_by_name_by_folder_and_by_build_id(build, split, tmp_path):
    assert is_fully_named(split.frame(build, split.debug))
    assert is_fully_named(split.frame(build, split.debug.parent))
    identity = build_id(split.program)
    filed = tmp_path / f"store/.build-id/{identity[:2]}/{identity[2:]}.debug"
    filed.parent.mkdir(parents=True)
    split.debug.rename(filed)
    assert is_fully_named(split.frame(build, tmp_path / "store"))


def test_copy_without_lines_does_not_hide_the_debug_file(build, compile_program, split, tmp_path):
    run("strip", "--strip-debug", "-o", split.program, compile_program(SMALL))
    (tmp_path / "first").mkdir()
    shutil.copy(split.program, tmp_path / "first")
    assert is_fully_named(split.frame(build, tmp_path / "first", split.debug.parent))


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_debug_file_of_another_build_is_never_used(build, compile_program, tmp_path, flags):
    split = Split(compile_program(SMALL, *flags), tmp_path)
    split.link()
    shutil.copy(split.debug, tmp_path)
    assert is_fully_named(split.frame(build))
    run("objcopy", "--only-keep-debug", compile_program(SMALL, "-O1", *flags), tmp_path / "program.debug")
    assert split.frame(build, tmp_path / "program.debug") == split.nameless


def test_fifo_in_place_of_a_debug_file_does_not_hang(build, split, tmp_path):
    split.link()
    os.mkfifo(tmp_path / "program.debug")
    assert split.frame(build) == split.nameless


def test_embedded_symbol_table_is_read(build, split, tmp_path):
    run("objcopy", "--strip-debug", split.debug, tmp_path / "mini")
    (tmp_path / "mini.xz").write_bytes(lzma.compress((tmp_path / "mini").read_bytes()))
    run("objcopy", f"--add-section=.gnu_debugdata={tmp_path / 'mini.xz'}", split.program)
    assert split.frame(build) == Frame("work", "", 0)


def test_a_lambda_has_the_namespace_and_class_of_its_function(build, compile_program):
    program = compile_program(PROGRAMS / "private_functions.cc")
    names = {frame.function for chain in our_chains(build, program, every_address(program)) for frame in chain}
    assert {"outer::helper", "outer::Cart::total::{unnamed}::operator()"} <= names


def test_the_parts_that_clang_cuts_a_function_into_add_up(build, tmp_path):
    run("clang", "-O2", "-fbasic-block-sections=all", "-o", tmp_path / "parts", SMALL)
    parts = [address for name, (address, _) in functions(tmp_path / "parts").items() if name.startswith("main.")]
    assert {chain[-1].function for chain in our_chains(build, tmp_path / "parts", parts)} == {"main"}


@pytest.mark.parametrize("source", ["shapes.cc", "private_functions.cc"])
@pytest.mark.parametrize("flags", [(), ("--dwarf-5",)])
def test_information_that_dwz_moved_to_a_shared_file_is_read(build, compile_program, tmp_path, source, flags):
    original = compile_program(PROGRAMS / source)
    for name in ("one", "two"):
        shutil.copy(original, tmp_path / name)
    run("dwz", *flags, "-m", "shared.debug", "one", "two", cwd=tmp_path)
    addresses = every_address(original)
    assert our_chains(build, tmp_path / "one", addresses) == our_chains(build, original, addresses)


def test_supplementary_file_of_another_build_gives_no_names_and_costs_no_lines(build, compile_program, tmp_path):
    original = compile_program(PROGRAMS / "shapes.cc")
    for name, program in (("one", original), ("other", compile_program(PROGRAMS / "shapes.cc", "-O1"))):
        copies = [shutil.copy(program, tmp_path / f"{name}{ending}") for ending in ("", ".twin")]
        run("dwz", "--dwarf-5", "-m", "shared.debug", *copies, cwd=tmp_path)
    addresses = every_address(original)
    ours, whole = (our_chains(build, program, addresses) for program in (tmp_path / "one", original))
    assert ours != whole and [chain[-1] for chain in ours] == [chain[-1] for chain in whole]
    (tmp_path / "shared.debug").unlink()
    assert our_chains(build, tmp_path / "one", addresses) == ours


def test_a_relative_link_to_a_shared_file_starts_from_the_debug_file(build, compile_program, tmp_path):
    original = compile_program(PROGRAMS / "shapes.cc")
    folder = tmp_path / "symbols"
    (folder / ".dwz").mkdir(parents=True)
    for name in ("one.debug", "two.debug"):
        run("objcopy", "--only-keep-debug", original, folder / name)
    run("dwz", "-m", ".dwz/shared.debug", "one.debug", "two.debug", cwd=folder)
    run("objcopy", "--strip-debug", f"--add-gnu-debuglink={folder / 'one.debug'}", original, tmp_path / "one")
    addresses = every_address(original)
    assert our_chains(build, tmp_path / "one", addresses, folder) == our_chains(build, original, addresses)


def test_debuginfod_is_asked_only_when_configured(build, split, tmp_path):
    served = tmp_path / f"server/buildid/{build_id(split.program)}/debuginfo"
    served.parent.mkdir(parents=True)
    split.debug.rename(served)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "server")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        env = {"DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
        fetched = split.frame(build, env={**env, "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}"})
        unconfigured = split.frame(build, env=env)
        server.shutdown()
    assert is_fully_named(fetched)
    assert unconfigured == split.nameless


@pytest.mark.parametrize("change, is_named", [(Path.unlink, True), (Path.touch, True),
                                              (lambda path: path.write_bytes(b""), False)])
def test_file_that_changes_while_open(build, compile_program, tmp_path, change, is_named):
    program = Path(shutil.copy(compile_program(SMALL), tmp_path))
    question = f"{functions(program)['work'][0]:x}\n"
    with subprocess.Popen([build / "tests/name_addresses", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as tool:
        print("0", file=tool.stdin, flush=True)
        tool.stdout.readline()
        change(program)
        answer = tool.communicate(question)[0]
    assert tool.returncode == 0
    assert ("work" in answer) == is_named


@pytest.mark.unsanitized
def test_stripped_go_program_has_names_lines_and_inlined_calls(build, go_program):
    whole, stripped = go_program(), go_program("-ldflags=-s -w")
    assert "no symbols" in subprocess.run(["nm", stripped], capture_output=True, text=True).stderr
    start, size = functions(whole)["main.hot"]
    addresses = range(start, start + size)
    ours = our_chains(build, stripped, addresses)
    assert ours == llvm_chains(whole, addresses)
    assert ["main.mix", "main.hot"] in map(names, ours)


def test_damaged_files_are_survived(build, compile_program, tmp_path):
    whole = compile_program(PROGRAMS / "two_functions.c").read_bytes()
    generator = random.Random(1)
    for _ in range(30):
        damaged = bytearray(whole)
        for _ in range(60):
            damaged[generator.randrange(64, len(damaged))] = generator.choice([0, 0xff, generator.randrange(256)])
        (tmp_path / "damaged").write_bytes(damaged)
        addresses = "".join(f"{address:x}\n" for address in range(0x1000, 0x1200, 3))
        answers = run(build / "tests/name_addresses", tmp_path / "damaged", input=addresses, errors="replace")
        assert answers.count("\n") >= addresses.count("\n")

"""Stacks are whole, and their frames are the true ones."""
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from recording import FILE, needs_root, stacks, time_under, wait_until, whole_share

pytestmark = needs_root

PYTHON = """
import json
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
for _ in range(4):
    fib(24)
    json.loads(json.dumps([{"n": n, "text": str(n)} for n in range(20000)]))
"""
NODE = """
const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
for (let i = 0; i < 4; i++) {
    fib(30);
    JSON.parse(JSON.stringify(Array.from({length: 30000}, (_, n) => ({n, text: `${n}`}))));
}
"""
C_SOURCE = "#include <stdio.h>\nint f(int n) { for (int i = 0; i < n; i++) printf(\"%d\", i * n); return n; }\n"


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", [
    [sys.executable, "-c", PYTHON],
    ["node", "-e", NODE],
    ["sh", "-c", f"head -c 1500000 {sys.executable} | xz -T2 -3 --block-size=500000 > /dev/null"],
    ["sh", "-c", "for i in 1 2 3 4 5 6 7 8 9 10; do gcc -O2 -shared -fPIC -o f.so f.c; done"],
], ids=["python", "node", "xz", "gcc"])
def test_real_programs_have_whole_stacks(culprit, command):
    (culprit.folder / "f.c").write_text(C_SOURCE)
    culprit("record", "--interval", "0.25ms", "--", *command)
    by_stack = stacks(culprit)
    assert by_stack.total() > 50
    assert whole_share(by_stack) >= 0.99


@pytest.mark.parametrize("backend, packing", [([], "none"), (["--no-bpf"], "zlib")])
def test_rules_that_only_a_debug_file_has_are_used(culprit, backend, packing):
    """As with musl. Moving the stack pointer by a register keeps the rules from being inferred."""
    functions = "".join(f"__attribute__((noipa)) void f{n}(void) {{ f{n + 1}(); sum++; }}\n" for n in range(30, -1, -1))
    (culprit.folder / "f.c").write_text(
        '#define MOVE_BY_0 __asm__ volatile("sub %0, %%rsp" : : "r"(0L) : "memory")\nvolatile long sum;\n'
        "__attribute__((noipa)) void f31(void) { MOVE_BY_0; for (int i = 0; i < 1e8; i++) sum++; MOVE_BY_0; }\n"
        + functions + "int main(void) { f0(); return 0; }\n")
    subprocess.run(f"gcc -O2 -g -fno-asynchronous-unwind-tables -o f f.c && "
                   f"objcopy --only-keep-debug --compress-debug-sections={packing} f f.debug && "
                   "objcopy --strip-all --add-gnu-debuglink=f.debug f", shell=True, check=True, cwd=culprit.folder)
    culprit("record", *backend, "--", "./f")
    by_stack = stacks(culprit)
    assert by_stack.total() > 20
    assert whole_share(by_stack) >= 0.95


@pytest.mark.parametrize("backend", [[], ["--no-bpf"]])
def test_assembly_with_no_rules_has_whole_stacks(culprit, compile_program, backend):
    (culprit.folder / "main.c").write_text('void run(void) __asm__("run");\nint main(void) { run(); return 0; }\n')
    program = compile_program("tests/symbols/programs/bare_assembly.S", "-DROUNDS=40000000", culprit.folder / "main.c")
    culprit("record", *backend, "--interval", "0.25ms", "--", program)
    paths = {tuple(frame.split("!")[1] for frame in stack[-4:]) for stack in stacks(culprit)
             if stack[-1].endswith("!leaf") and stack[0].endswith("!_start")}
    callers = ["aligned_with_register", "aligned_with_slot", "pops_the_stack_pointer", "branches"]
    assert paths >= {("main", "run", caller, "leaf") for caller in callers}
    assert not [stack for stack in stacks(culprit) if stack[0] == "BROKEN"]


def module_of(frame):
    return frame.split("!")[0]


@pytest.mark.parametrize("shape, backend", [("deep 200", []), ("signal", []), ("signal", ["--no-bpf"])])
def test_frames_are_those_that_backtrace_finds(culprit, shapes, shape, backend):
    name, *arguments = shape.split()
    printed = culprit("record", *backend, "--", shapes, name, 60, *arguments).stdout
    calls = [line.split() for line in reversed(printed.splitlines())]
    own = [hex(int(offset, 16) - 1) for module, offset in calls if module == "shapes"]
    listing = subprocess.check_output(["addr2line", "-f", "-e", shapes, *own], text=True).splitlines()
    own_names = iter(f"shapes!{function}" for function in listing[::2])
    expected = [next(own_names) if module == "shapes" else module for module, _ in calls]

    def outline(frames):
        """The C library has more frames than calls where its debug file shows inlined functions."""
        frames = [frame if module_of(frame) == "shapes" else module_of(frame) for frame in frames]
        return [frame for before, frame in zip([None, *frames], frames) if frame != before or "!" in frame]

    working = [stack for stack in stacks(culprit) if "shapes!work" in stack]
    assert working
    for stack in working:
        assert outline(stack[:stack.index("shapes!work_and_print_stack")]) == outline(expected)


def test_a_stack_is_whole_up_to_1024_frames_and_then_says_why_not(culprit, shapes):
    culprit("record", "--", "sh", "-c", f"{shapes} deep 5 1; {shapes} deep 40 1000")
    deepest = [stack for stack in stacks(culprit) if "shapes!work" in stack and stack.count("shapes!descend") > 1]
    assert deepest and all(stack.count("shapes!descend") == 1000 and "shapes!main" in stack for stack in deepest)
    done = culprit("record", "--", shapes, "deep", 40, 1100)
    assert all(stack[0] == "BROKEN" for stack in stacks(culprit) if "shapes!work" in stack)
    assert "BROKEN" in done.stderr


def test_generated_code_is_crossed_by_its_frame_pointer(culprit, shapes):
    culprit("record", "--", shapes, "generated", 40)
    working = [stack for stack in stacks(culprit) if "shapes!work" in stack]
    expected = ("shapes!main", "shapes!run_generated_code", "[anonymous]!?", "shapes!called_from_generated_code")
    assert working and all(stack[stack.index("shapes!main"):][:4] == expected for stack in working)


@pytest.mark.parametrize("backend", [[], ["--no-bpf"]])
def test_a_coroutines_stack_is_whole_where_it_was_made(culprit, shapes, backend):
    culprit("record", *backend, "--", shapes, "coroutine", 40)
    working = [stack for stack in stacks(culprit) if "shapes!work" in stack]
    assert working and all(module_of(stack[0]) == "libc.so.6" and stack[1] == "shapes!coroutine" for stack in working)


def test_a_coroutines_stack_is_whole_in_a_static_program(culprit, compile_program):
    culprit("record", "--", compile_program("tests/record/programs/shapes.c", "-static"), "coroutine", 40)
    working = [stack for stack in stacks(culprit) if "shapes!work" in stack]
    assert working and all(stack[0] != "BROKEN" and stack[1] == "shapes!coroutine" for stack in working)


def test_kernel_frames_hang_under_the_call_that_entered_the_kernel(culprit):
    culprit("record", "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=64k", "count=400")
    by_stack = stacks(culprit, where="mode = 'kernel'")
    reading = [stack for stack in by_stack if "vmlinux!vfs_read" in stack]
    assert reading and all(stack[0].startswith("dd!") for stack in reading)
    assert all(list(map(module_of, stack)).index("vmlinux") > list(map(module_of, stack)).index("libc.so.6")
               for stack in reading)


@pytest.mark.parametrize("backend", [[], ["--no-bpf"]])
def test_libraries_that_take_one_address_in_turn_keep_their_names(culprit, shapes, plugins, backend):
    culprit("record", "--interval", "0.5ms", *backend, "--", shapes, "plugins", 25, *plugins * 2)
    by_stack = stacks(culprit)
    for name in ("first", "second"):
        working = [stack for stack in by_stack if f"{name}.so!{name}_work" in stack]
        assert working and all("shapes!run_plugins" in stack for stack in working)


def test_a_program_deleted_as_it_runs_keeps_its_names(culprit, shapes):
    culprit("record", "--", shutil.copy(shapes, culprit.folder), "deleted", 400)
    assert time_under(stacks(culprit), "shapes!work") > 300


def test_a_program_rewritten_in_place_is_a_new_program(culprit, shapes, split):
    culprit("record", "--", "sh", "-c", f"cp {shapes} p; ./p deep 300 3; sleep 0.3; cat {split} > p; ./p 0.3")
    by_stack = stacks(culprit, where="process = 'p'")
    assert time_under(by_stack, "p!descend") > 200 and time_under(by_stack, "p!serve") > 200


def test_a_program_that_exists_only_in_a_container_is_named(culprit, split):
    script = (f"mkdir low top && mount -t tmpfs none low && mkdir low/a low/b low/c && cp {split} low/a && "
              "mount -t overlay none -o lowerdir=low/a,upperdir=low/b,workdir=low/c top && top/split 0.4")
    culprit("record", "--", "unshare", "--mount", "sh", "-c", script)
    assert not list((culprit.folder / "top").iterdir())
    by_stack = stacks(culprit, where="process = 'split'")
    assert time_under(by_stack, "split!main") > 0.9 * by_stack.total()


def test_lines_are_stored_and_outlive_the_program(culprit, split):
    program = shutil.copy(split, culprit.folder / "moved")
    culprit("record", "--", program, 0.1)
    program.write_bytes(b"rebuilt")
    [hottest] = culprit.sql(FILE, "select file, line from cpu group by 1, 2 order by count(*) desc limit 1")
    assert hottest["file"].endswith("examples/split.c")
    assert "WORK_FOR(seconds);" in open(hottest["file"]).readlines()[hottest["line"] - 1]


def test_a_brief_program_that_is_deleted_at_once_keeps_its_names(culprit, shapes):
    culprit("record", "--", "sh", "-c", f"for n in 1 2 3 4 5 6; do cp {shapes} p$n; ./p$n deep 3 1; rm p$n; done")
    named = {frame for stack in stacks(culprit) for frame in stack if frame.endswith("!work")}
    assert len(named) >= 4  # a stalled recorder may still come too late


def test_a_download_that_hangs_holds_up_neither_names_nor_an_interrupt(culprit, compile_program):
    program = compile_program("examples/split.c", "-g0")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}", "DEBUGINFOD_TIMEOUT": "600",
               "no_proxy": "127.0.0.1"}
        recorder = culprit.start("record", "--", program, 0.05, env=env, stderr=subprocess.DEVNULL)
        try:
            wait_until(lambda: "split!parse_request" in culprit("top", FILE, status=None).stdout)
            assert recorder.poll() is None
            recorder.send_signal(signal.SIGINT)
            recorder.wait(60)
        finally:
            recorder.kill()
    assert not culprit.json("info", FILE)["truncated"]
    assert "not read in time" in culprit("symbols", "status", FILE).stdout


def resident_kb(pid, name):
    mappings = re.findall(rf"/{name}\n.*?^Rss: +(\d+)", Path(f"/proc/{pid}/smaps").read_text(), re.S | re.M)
    return sum(map(int, mappings))


def test_the_pages_of_a_large_program_are_let_go_once_they_are_read(culprit, spawn):
    """Rules are inferred from its 16 MB of bare code, and its long names are read from three tables."""
    names = "".join(f"int {'f' * 4000}{n}(void) {{ return {n}; }}\n" for n in range(1000))
    (culprit.folder / "large.c").write_text(
        '__asm__(".text; .fill 2 << 20, 8, 0x841f0f");\n' + names + "int main(void) { for (;;); }\n")
    subprocess.run("gcc -g -rdynamic -o large large.c", shell=True, check=True, cwd=culprit.folder)
    recorder = spawn(culprit.path, "record", "--pid", spawn(culprit.folder / "large").pid, cwd=culprit.folder)
    wait_until(lambda: "large.c" in culprit("source", FILE, "--focus", "large!main", status=None).stdout)
    wait_until(lambda: resident_kb(recorder.pid, "large") < 1000, seconds=10)
    assert recorder.poll() is None


@pytest.mark.parametrize("backend", [[], ["--no-bpf"]])
def test_a_false_frame_pointer_is_blamed_on_the_lack_of_rules(culprit, backend):
    """The code has no rules and gives no clue to them, and rbp leads to words that are no addresses."""
    (culprit.folder / "f.s").write_text(
        ".globl _start\n_start: jmp 1f\n.fill 64, 1, 0xcc\n"
        "1: push $1; push $1; lea (%rsp), %rbp; mov $1000000000, %ecx\n"
        "2: dec %ecx; jnz 2b\nmov $60, %eax; xor %edi, %edi; syscall\n")
    subprocess.run("gcc -static -nostdlib -o f f.s", shell=True, check=True, cwd=culprit.folder)
    said = culprit("record", *backend, "--", "./f").stderr
    assert "neither unwind rules nor a frame pointer" in said
    assert "not in any code" not in said


@pytest.mark.unsanitized
def test_no_samples_are_lost_while_a_large_files_rules_are_compiled(culprit, tmp_path):
    (tmp_path / "large.s").write_text(".globl main; main: mov $1500000000, %ecx; 1: dec %ecx; jnz 1b; xor %eax, %eax\n"
                                      "ret; .fill 1000000, 4, 0xc35b5390")
    subprocess.run(["gcc", "-Wa,--noexecstack", "-o", "large", "large.s"], cwd=tmp_path, check=True)
    culprit("record", "--no-bpf", "--", "env", "./large")
    info = culprit.json("info", FILE)
    assert info["lost_events"] == 0 and info["tables"]["cpu"] > 100

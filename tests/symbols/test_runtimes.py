"""Each runtime's hot function shows by name, under its true callers.

Debian's runtimes are always tested. $CULPRIT_RUNTIMES may list more programs, separated by colons: python, java,
node or dotnet (with its SDK).
"""
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from naming import PROGRAMS, run
from recorded import Stacks, costliest_line, line_number, needs_root
from recording import FILE

pytestmark = needs_root
EVAL = r"[^;]*!_PyEval_EvalFrameDefault"
MOST = 0.8


def runtimes(name, *usual):
    extra = [path for path in os.environ.get("CULPRIT_RUNTIMES", "").split(":") if Path(path).name.startswith(name)]
    return pytest.mark.parametrize(name, [path for path in usual if path] + extra)


each_python = runtimes("python", "/usr/bin/python3")
each_node = runtimes("node", shutil.which("node"))
each_java = runtimes("java", shutil.which("java"))
each_dotnet = runtimes("dotnet", shutil.which("dotnet"))


def in_script(*functions):
    return [f"busy.py!{function}" for function in functions]


def record_python(culprit, python, scenario, *options):
    culprit("record", *options, "--", python, PROGRAMS / "busy.py", scenario)


def record_running(culprit, command, seconds, *options):
    """Attaches once the program has printed a line."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=culprit.folder) as program:
        try:
            program.stdout.readline()
            culprit("record", "--pid", program.pid, "--duration", f"{seconds}s", *options)
        finally:
            program.terminate()
    return program.pid


@each_python
def test_python_functions_stand_among_native_frames(culprit, python):
    record_python(culprit, python, "outer")
    stacks = Stacks(culprit)
    direct = stacks.matching(f"Py_RunMain;.*{EVAL};" + ";".join(in_script("<module>", "outer", "工人.hot", "spin")))
    called_back = stacks.matching(rf"busy.py!outer;(?!busy.py).*;{EVAL};busy.py!key;busy.py!spin")
    assert direct / (direct + called_back) == pytest.approx(0.75, abs=0.08)
    assert direct + called_back >= 0.98 * stacks.under("busy.py!spin")
    assert costliest_line(culprit, "busy.py!spin") == line_number(PROGRAMS / "busy.py", "hot line")
    assert costliest_line(culprit, "工人.hot") == line_number(PROGRAMS / "busy.py", "calls spin")


@each_python
def test_python_threads_and_forked_children(culprit, python):
    record_python(culprit, python, "elsewhere")
    stacks = Stacks(culprit)
    assert stacks.matching("threading.py!Thread.run;.*busy.py!outer;busy.py!工人.hot") > 200
    assert stacks.under(*in_script("elsewhere", "key")) > 20


def test_python_children_have_their_frames_from_the_fork(culprit):
    record_python(culprit, "/usr/bin/python3", "brief_children")
    assert Stacks(culprit).under(*in_script("brief_children", "spin")) > 130  # of 160


@each_python
def test_python_that_hung_before_the_recording_shows_where(culprit, python):
    record_running(culprit, [python, PROGRAMS / "busy.py", "deadlock"], 0.3, "--profile", "waits")
    stacks = Stacks(culprit, "--of", "waits")
    assert stacks.matching(r"threading.py!Thread.run;.*busy.py!take_both;.*futex") > 250
    assert stacks.matching(rf"busy.py!deadlock;(?!busy.py).*{EVAL};busy.py!deadlock.<locals>.<lambda>;"
                           r"busy.py!take_both;.*futex") > 250


@each_python
def test_python_code_that_is_freed_keeps_its_own_name(culprit, python):
    record_python(culprit, python, "short_lived")
    stacks = Stacks(culprit)
    costs = [stacks.under(f"<string>!made_{number}") for number in range(20)]
    assert sum(cost > 0 for cost in costs) >= 18 and max(costs) < sum(costs) / 4


@pytest.mark.unsanitized
def test_deep_python_stack_is_whole_or_says_that_it_is_not(culprit):
    record_python(culprit, "/usr/bin/python3", "deep")
    rows = culprit.sql("recording.culprit", "select stack from cpu where stack like '%!spin%'")
    stacks = [row["stack"] for row in rows]
    assert {stack.count("!recurse") for stack in stacks if "busy.py!deep" in stack} == {301}
    assert {"busy.py!deep" in stack or "(more frames);busy.py!recurse" in stack for stack in stacks} == {True}


def test_python_functions_show_in_waits(culprit):
    record_python(culprit, "/usr/bin/python3", "nap", "--profile", "waits")
    assert Stacks(culprit, "--of", "waits").matching(r"busy.py!<module>;busy.py!nap;.*nanosleep") > 150


def test_python_functions_keep_their_names_in_a_ring(culprit):
    record_python(culprit, "/usr/bin/python3", "elsewhere", "--keep", "1s")
    stacks = Stacks(culprit)
    assert stacks.under("busy.py!spin") > 0 == stacks.under("python!?")


def test_unknown_python_gives_native_frames_and_a_note(culprit):
    program = bytearray(Path("/usr/bin/python3").read_bytes())
    address = int(re.search(r"(\w+) R Py_Version", run("nm", "-D", "/usr/bin/python3"))[1], 16)
    loads = re.findall(r"LOAD +(\w+) (\w+)", run("readelf", "-lW", "/usr/bin/python3"))
    offset, start = max((int(o, 16), int(a, 16)) for o, a in loads if int(a, 16) <= address)
    program[address - start + offset + 2] = 99  # the minor version
    future = culprit.folder / "future"
    future.write_bytes(program)
    future.chmod(0o755)
    record_python(culprit, future, "outer")
    stacks = Stacks(culprit)
    assert stacks.matching(EVAL) > 0 == stacks.matching(r"\.py!")
    assert any("3.11 to 3.13" in warning for warning in stacks.warnings)


def test_no_runtimes_leaves_the_command_alone(culprit):
    done = culprit("record", "--no-runtimes", "--", "/usr/bin/env", env={"NODE_OPTIONS": "--no-warnings"})
    assert "NODE_OPTIONS=--no-warnings\n" in done.stdout and "PerfMap" not in done.stdout
    done = culprit("record", "--", "/usr/bin/env", env={"NODE_OPTIONS": "--no-warnings"})
    assert re.search(r"^NODE_OPTIONS=--perf-basic-prof .* --no-warnings$", done.stdout, re.M)


@each_node
def test_node_functions_are_named_and_no_file_is_left(culprit, node):
    pid = culprit("record", "--", node, PROGRAMS / "busy.js", "0.4").stdout.split()[0]
    stacks = Stacks(culprit)
    assert stacks.under("busy.js!outer", "busy.js!middle", "busy.js!hot") > MOST * stacks.under("busy.js!middle") > 0
    assert not Path(f"/tmp/perf-{pid}.map").exists() and not list(culprit.folder.glob("*.log"))


@pytest.mark.unsanitized
@each_node
@pytest.mark.parametrize("words, options", [(["--perf-prof"], ""), ([], "--perf-prof")])
def test_node_jitdump_gives_lines(culprit, node, words, options):
    printed = culprit("record", "--", node, *words, PROGRAMS / "busy.js", "0.4", env={"NODE_OPTIONS": options}).stdout
    pid = printed.split()[0]
    assert not Path(f"/tmp/perf-{pid}.map").exists() and (culprit.folder / f"jit-{pid}.dump").exists()
    [row] = culprit.sql(FILE, "select function, file, line from cpu group by 1, 2, 3 order by count(*) desc limit 1")
    assert row == {"function": "hot", "file": str(PROGRAMS / "busy.js"),
                   "line": line_number(PROGRAMS / "busy.js", "% 1000003;")}


@pytest.mark.unsanitized
@each_node
@pytest.mark.parametrize("name", ["my app é/größe.js", "my app é/größe.mjs"])
def test_node_lines_keep_their_file_whatever_its_name(culprit, node, name):
    script = culprit.folder / name
    script.parent.mkdir()
    shutil.copy(PROGRAMS / "busy.js", script)
    culprit("record", "--", node, "--perf-prof", script, "0.3")
    assert culprit.sql(FILE, "select distinct module, file from cpu where function = 'hot'") == [
        {"module": script.name, "file": str(script)}]
    assert costliest_line(culprit, f"{script.name}!hot") == line_number(script, "% 1000003;")


@each_node
def test_node_leaves_no_file_when_it_moves_starts_a_worker_and_is_killed(culprit, node):
    (culprit.folder / "sub").mkdir()
    script = ("console.log(process.pid); process.chdir('sub');"
              "new (require('worker_threads').Worker)('console.log(\"working\"); setInterval(Date, 1)', {eval: true})")
    printed = culprit("record", "--duration", "1.5s", "--kill", "--", node, "-e", script).stdout.split()
    assert printed[1] == "working"
    assert not Path(f"/tmp/perf-{printed[0]}.map").exists() and not list(culprit.folder.rglob("*.log"))


@pytest.mark.unsanitized
@each_node
def test_node_that_still_holds_its_jitdump_back_has_names_and_a_warning(culprit, node):
    culprit("record", "--duration", "1s", "--", node, PROGRAMS / "busy.js", "1.5", env={"NODE_OPTIONS": "--perf-prof"})
    stacks = Stacks(culprit)
    assert stacks.under("busy.js!middle", "busy.js!hot") > MOST * stacks.under("busy.js!middle") > 0
    assert any("record until it exits" in warning for warning in stacks.warnings)


@pytest.mark.unsanitized
@each_node
def test_running_node_without_the_flag_gets_it_named(culprit, node):
    record_running(culprit, [node, PROGRAMS / "busy.js", "60"], 0.5)
    assert any("--perf-basic-prof" in warning for warning in Stacks(culprit).warnings)


def test_code_that_is_listed_only_at_exit_is_named(culprit, compile_program):
    culprit("record", "--", compile_program(PROGRAMS / "tiny_jit.c", "-DHOLDS_BACK"))
    stacks = Stacks(culprit)
    assert stacks.matching("run_first;.*;jit!first") > 50 and stacks.matching("anonymous") == 0


def test_code_that_replaces_other_code_takes_over_its_address(culprit, compile_program):
    culprit("record", "--", compile_program(PROGRAMS / "tiny_jit.c"))
    stacks = Stacks(culprit)
    assert stacks.matching("run_first;.*;jit!first") > 50 and stacks.matching("run_second;.*;jit!second") > 50
    assert stacks.matching("run_first;.*;jit!second|run_second;.*;jit!first") == 0


@pytest.fixture(scope="module")
def java_classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    run("javac", "--release", "11", "-d", folder, PROGRAMS / "Busy.java")
    return folder


@each_java
def test_java_methods_interpreted_compiled_and_inlined(culprit, java_classes, java):
    culprit("record", "--", java, "-cp", java_classes, "Busy", "40")
    stacks = Stacks(culprit)
    chain = [f"java!Busy.{method}" for method in ("main", "outer", "middle", "hot", "mix")]
    assert stacks.under(*chain) > stacks.under("java!Busy.hot") / 2 > 0
    assert costliest_line(culprit, "Busy.middle") == line_number(PROGRAMS / "Busy.java", "calls hot")
    assert costliest_line(culprit, "Busy.mix") == line_number(PROGRAMS / "Busy.java", "hot line")


@pytest.mark.unsanitized
@each_java
def test_running_java_is_named_without_its_help(culprit, java_classes, java):
    record_running(culprit, [java, "-cp", java_classes, "Busy", "9999"], 0.7)
    stacks = Stacks(culprit)
    assert stacks.under("java!Busy.hot") > 0
    assert any("-XX:+PreserveFramePointer" in warning for warning in stacks.warnings)


@pytest.mark.unsanitized
def test_stripped_go_leaf_has_its_true_callers(culprit, go_program):
    culprit("record", "--", go_program("-ldflags=-s -w"))
    stacks = Stacks(culprit)
    chain = ["runtime.goexit", "runtime.main", "main.main", "main.outer", "main.middle", "main.hot"]
    assert stacks.under(*(f"busy!{function}" for function in chain)) > 0.95 * stacks.under("busy!main.hot") > 0


def build_dotnet(dotnet, folder):
    home = Path(dotnet).resolve().parent
    framework = max(home.glob("shared/Microsoft.NETCore.App/*"))
    references = [f"-r:{framework}/System.{name}.dll" for name in ("Runtime", "Private.CoreLib", "Console")]
    run(dotnet, max(home.glob("sdk/*/Roslyn/bincore/csc.dll")), "-optimize", f"-out:{folder}/Busy.dll", *references,
        PROGRAMS / "Busy.cs")
    settings = {"framework": {"name": "Microsoft.NETCore.App", "version": framework.name}}
    (folder / "Busy.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": settings}))
    return [dotnet, folder / "Busy.dll"]


DOTNET_CHAIN = ["Busy!Busy.Main(string[])", "Busy!Busy.Middle(int32)", "Busy!Busy.Hot(int32)"]


@each_dotnet
def test_dotnet_methods_and_events_share_the_timeline(culprit, dotnet):
    culprit("record", "--", *build_dotnet(dotnet, culprit.folder), "40")
    stacks = Stacks(culprit)
    assert stacks.under(*DOTNET_CHAIN) > stacks.under(DOTNET_CHAIN[-1]) / 2 > 0

    def ask(query):
        return list(culprit.sql("recording.culprit", query)[0].values())

    assert ask("select count(*) from gc where reason = 'Induced'") == [40]
    assert ask("select count(*) from exceptions where stack like '%Busy.Middle(int32);Busy!Busy.Churn()%'") == [40]
    assert ask("select count(*) > 0 from jit where method like '%Busy.Hot%'") == [1]
    assert ask("select count(*) > 0 from allocations where stack like '%Busy.Churn%'") == [1]
    first, last = ask("select min(time_ms), max(time_ms) from cpu where stack like '%Busy.Middle%'")
    assert ask(f"select count(*) from exceptions where time_ms between {first} and {last} + 50") == [40]
    assert ask("select count(*) = count(distinct tid) from threads") == [1]


@pytest.mark.unsanitized
@each_dotnet
def test_running_dotnet_is_asked_for_its_methods(culprit, dotnet):
    pid = record_running(culprit, [*build_dotnet(dotnet, culprit.folder), "9999"], 1.5)
    assert Stacks(culprit).under(*DOTNET_CHAIN) > 0
    assert culprit.json("info")["tables"]["gc"] > 0
    assert not Path(f"/tmp/jit-{pid}.dump").exists()


@pytest.mark.unsanitized
@each_dotnet
def test_dotnet_methods_keep_their_names_after_another_recording_ends(culprit, dotnet):
    with subprocess.Popen([*build_dotnet(dotnet, culprit.folder), "20", "wait"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        dump = Path(f"/tmp/jit-{program.pid}.dump")
        with culprit.start("record", "--pid", program.pid, "--duration", "60s") as longer:
            while not dump.exists() and longer.poll() is None:
                time.sleep(0.01)
            culprit("record", "--pid", program.pid, "--duration", "0.3s", "-o", "shorter.culprit")
            program.communicate(b"go\n")
    assert Stacks(culprit).under(DOTNET_CHAIN[-1]) > 0
    assert not dump.exists()


def test_python_packages_keep_their_functions_of_one_name_apart(culprit):
    files = [f"{package}/{name}.py" for package in ("cart", "search") for name in ("utils", "models/__init__")]
    for file in files:
        (culprit.folder / file).parent.mkdir(parents=True, exist_ok=True)
        (culprit.folder / file).write_text("def work():\n    for i in range(3_000_000):\n        pass\n")
    culprit("record", "--", "/usr/bin/python3", "-c", "import cart.utils as a, cart.models as b, search.utils as c, "
            "search.models as d\nfor module in (a, b, c, d) * 3: module.work()")
    assert {row["name"] for row in culprit.rows("top") if row["name"].endswith("!work")} == {
        "cart/utils.py!work", "search/utils.py!work", "cart/models/models!work", "search/models/models!work"}

"""The source report, and symbols that arrive after the recording."""
import functools
import http.server
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from naming import PROGRAMS, build_id, run
from recorded import Stacks, line_number, needs_root

pytestmark = needs_root
SOURCE = PROGRAMS / "two_functions.c"
HOT, CALLS_INLINED = line_number(SOURCE, "hot line"), line_number(SOURCE, "calls inlined")


@pytest.fixture(scope="module")
def original(module_culprit):
    """Records a build of a copy of the source."""
    folder = module_culprit.folder
    (folder / "src").mkdir()
    shutil.copy(SOURCE, folder / "src")
    run("gcc", "-O2", "-g", "-o", "program", "src/two_functions.c", cwd=folder)
    module_culprit("record", "--interval", "0.25", "-o", "trace.culprit", "--", "./program")
    return folder


@pytest.fixture
def foreign(culprit, original):
    """The same samples, in a format that does not say which machine recorded them."""
    culprit("export", original / "trace.culprit", "-o", "trace.pb.gz", "--format", "pprof")
    return "trace.pb.gz"


def by_line(culprit, trace, *options):
    return {row["line"]: row for row in culprit.rows("source", trace, "--focus", "work", *options)}


def test_lines_share_the_time_and_stand_beside_their_text(culprit, original):
    rows = by_line(culprit, original / "trace.culprit")
    text = SOURCE.read_text().splitlines()
    assert all(row["source"] == text[line - 1] for line, row in rows.items())
    assert 55 < rows[HOT]["inc_percent"] < 90
    assert rows[CALLS_INLINED]["inc"] > 0 == rows[CALLS_INLINED]["exc"]
    assert rows[HOT - 4]["inc"] is None


def test_lines_add_up_to_what_top_says(culprit, original):
    top = {row["name"]: row for row in culprit.rows("top", original / "trace.culprit")}
    for function in ("main", "work", "inlined"):
        rows = culprit.rows("source", original / "trace.culprit", "--focus", f"program!{function}")
        for column in ("inc", "exc"):
            assert sum(row[column] or 0 for row in rows) == pytest.approx(top[f"program!{function}"][column])


def test_limit_keeps_the_costliest_lines(culprit, original):
    assert list(by_line(culprit, original / "trace.culprit", "--limit", "2")) == [HOT, CALLS_INLINED]


def test_instructions_are_objdumps_and_carry_the_time(culprit, original):
    answer = culprit.json("source", original / "trace.culprit", "--focus", "work", "--asm", "--context", "99")
    listing = run("objdump", "-d", "--no-show-raw-insn", "--disassemble=work", original / "program")
    assert [row["address"] for row in answer["rows"]] == [f"0x{a}" for a in re.findall(r"^ +(\w+):", listing, re.M)]
    assert sum(row["inc"] or 0 for row in answer["rows"]) == pytest.approx(answer["inc"])
    hottest = max(answer["rows"], key=lambda row: row["inc"] or 0)
    assert hottest["line"] == HOT and hottest["instruction"].startswith(("dec", "jne"))


def test_a_call_carries_its_callees_time(culprit, original):
    row, = culprit.rows("source", original / "trace.culprit", "--focus", "program!main", "--asm", "--limit", "1")
    assert re.fullmatch(r"callq? 0x\w+ <work>", row["instruction"]) and row["inc_percent"] > 90


def test_foreign_trace_reads_only_under_the_given_folders(culprit, original, foreign):
    answer = culprit.json("source", foreign, "--focus", "work")
    assert {row["source"] for row in answer["rows"]} == {None}
    assert any("--source-root" in warning for warning in answer["warnings"])
    assert "hot line" in by_line(culprit, foreign, "--source-root", original)[HOT]["source"]

    (culprit.folder / "two_functions.c").symlink_to(SOURCE)
    assert by_line(culprit, foreign)[HOT]["source"] is None
    (culprit.folder / "two_functions.c").unlink()
    os.mkfifo(culprit.folder / "two_functions.c")
    assert by_line(culprit, foreign)[HOT]["source"] is None


def test_text_is_read_as_people_save_it_and_cannot_drive_the_terminal(culprit, foreign):
    text = SOURCE.read_text().replace("hot line", "热\x1b[2J").replace("    ", "\t").replace("\n", "\r\n")
    (culprit.folder / "two_functions.c").write_bytes(text.encode("utf-8-sig"))
    assert by_line(culprit, foreign)[HOT]["source"].startswith("    SPIN(more);")
    shown = culprit("source", foreign, "--focus", "work").stdout
    assert "热" in shown and "\x1b" not in shown and "\\x0d" not in shown


def test_under_sudo_text_is_read_as_the_caller(culprit, original):
    (original / "src").chmod(0o700)
    answer = culprit.json("source", original / "trace.culprit", "--focus", "work",
                          env={"SUDO_UID": "65534", "SUDO_GID": "65534"})
    assert {row["source"] for row in answer["rows"]} == {None}


@pytest.mark.parametrize("level, is_flagged", [("-O0", True), ("-O2", False)])
def test_unoptimised_build_is_noted(culprit, compile_program, level, is_flagged):
    culprit("record", "--", compile_program(SOURCE, level), "200000")
    assert ("unoptimised" in culprit("symbols", "status", "recording.culprit").stdout) == is_flagged


def test_a_little_unoptimised_code_does_not_mark_the_whole_program(culprit):
    def busy(name):
        return f"__attribute__((noipa)) void {name}(void) {{ for (volatile int i = 0; i < 2e7; i++); }}\n"

    names = [f"f{n}" for n in range(30)]
    (culprit.folder / "slow.c").write_text(busy("slow"))
    (culprit.folder / "main.c").write_text(
        "void slow(void);\n" + "".join(map(busy, names)) + f"int main(void) {{ slow(); {'(); '.join(names)}(); }}\n")
    run("sh", "-c", "gcc -g -O0 -c slow.c && gcc -g -O2 -o app main.c slow.o", cwd=culprit.folder)
    culprit("record", "--", "./app")
    assert "app!slow" in culprit("top", "--limit", "0").stdout
    assert "unoptimised" not in culprit("symbols", "status", "recording.culprit").stdout


def test_bad_requests_say_what_to_do(culprit, original):
    trace = original / "trace.culprit"
    assert "--focus" in culprit.error("source", trace, status=2)
    assert "not a function" in culprit.error("source", trace, "--focus", "ROOT", status=2)
    assert "not a folder" in culprit.error("source", trace, "--focus", "work", "--source-root", "absent", status=2)


def test_two_builds_at_one_path_keep_their_own_names_with_no_build_id(culprit):
    for name in ("first", "second"):
        run("gcc", "-O2", f"-Dwork={name}", "-Wl,--build-id=none", "-o", culprit.folder / name, SOURCE)
    culprit("record", "--", "sh", "-c", "for each in first second; do mv $each app; ./app 300000; done")
    assert {"app!first", "app!second"} <= {row["name"] for row in culprit.rows("top")}


def test_instructions_have_the_lines_that_were_applied(culprit, original):
    run("objcopy", "--only-keep-debug", original / "program", culprit.folder / "later.debug")
    run("strip", "-o", culprit.folder / "stripped", original / "program")
    culprit("record", "--", "./stripped", "300000")
    culprit("symbols", "apply", "recording.culprit", "--symbols", "later.debug")

    def costly(*options):
        rows = culprit.rows("source", "--focus", "work", "--asm", *options)
        return [(row["address"], row["file"], row["line"]) for row in rows if row["inc"]]
    assert costly() == costly("--symbols", "later.debug")
    assert {HOT, CALLS_INLINED} <= {line for _, _, line in costly()}
    assert culprit("source", "--focus", "work", "--asm").stdout.count("hot line") == 1


def test_stripped_recording_is_named_later_though_its_program_is_rebuilt(culprit, original):
    run("objcopy", "--only-keep-debug", original / "program", culprit.folder / "later.debug")
    run("strip", "-o", culprit.folder / "stripped", original / "program")
    culprit("record", "--", "./stripped", "300000")
    hottest = culprit.rows("top")[0]["name"]
    assert hottest.startswith("stripped!+0x")
    assert "-g" in culprit.error("source", "--focus", hottest)
    assert culprit.rows("source", "--focus", hottest, "--asm")

    subprocess.run(["gcc", "-O1", "-g", "-o", culprit.folder / "stripped", SOURCE], check=True)
    assert "another build" in culprit.error("source", "--focus", hottest, "--asm")
    assert culprit.rows("top", "--symbols", "stripped")[0]["name"] == hottest
    culprit("symbols", "apply", "recording.culprit", "--symbols", "later.debug")
    assert Stacks(culprit).under("stripped!main", "stripped!work", "stripped!inlined") > 0


@pytest.fixture
def serve(culprit):
    """Puts a debug file on a debuginfod server that culprit is told of, and returns its place there."""
    def put(path):
        place = culprit.folder / f"server/buildid/{build_id(path)}/debuginfo"
        place.parent.mkdir(parents=True)
        return Path(shutil.copy(path, place))

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=culprit.folder / "server")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        culprit.env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
        yield put
        server.shutdown()


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_text("<html>Log in</html>")])
def test_debuginfod_is_asked_again_after_a_miss_or_a_wrong_reply(culprit, original, serve, spoil):
    served = serve(original / "program")
    spoil(served)
    run("strip", "-o", culprit.folder / "stripped", original / "program")
    culprit("record", "--", "./stripped", "300000")
    assert "--retry-symbols" in culprit("top").stderr
    shutil.copy(original / "program", served)
    assert "stripped!work" in culprit("top", "--retry-symbols").stdout


def test_a_fetched_store_has_what_dwz_moved(culprit, original, serve):
    copies = [shutil.copy(original / "program", culprit.folder / name) for name in ("one", "two")]
    run("dwz", "-m", "shared.debug", *copies, cwd=culprit.folder)
    run("strip", "-o", culprit.folder / "stripped", copies[0])
    culprit("record", "--", "./stripped", "300000")
    serve(copies[0])
    serve(culprit.folder / "shared.debug")
    (culprit.folder / "shared.debug").unlink()
    culprit("symbols", "fetch", "recording.culprit", "--store", "store")
    assert "stripped!inlined" in culprit("top", "--symbols", "store", env={"DEBUGINFOD_URLS": ""}).stdout

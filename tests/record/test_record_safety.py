"""Mistakes get one clear line, files are private, and an ordinary user can record."""
import os
import resource
import subprocess

import pytest

from recording import (FILE, NOBODY, ROOT, cpu_ms, despite_stalls, has_begun, needs_root, stacks, time_under,
                       wait_until, whole_share)

SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}


@pytest.mark.parametrize("arguments, status, words", [
    ("-- no-such-program", 127, "command not found"),
    ("-- /etc/passwd", 126, "not an executable"),
    ("--pid 4194303", 1, "no process with pid"),
    ("--pid nginx", 2, "--process"),
    ("--process no-such-program", 1, "no process named"),
    ("--cgroup /etc", 1, "not a cgroup"),
    ("", 2, "say what to record"),
    ("--pid 1 -- true", 2, "only one of"),
    ("--interval 0.01ms -- true", 2, "0.125ms"),
    ("--profile cpus -- true", 2, "did you mean cpu"),
    ("--keep 60 -- true", 2, "a bare number is ms"),
    ("--keep 5s --append -- true", 2, "choose one"),
    ("--stop-when cpu -- true", 2, "needs a limit"),
    ("--stop-when wait:mutex>1s -- true", 2, "lock, sleep"),
    ("--stop-when counter:memory.residnet>1GB -- true", 2, "did you mean memory.resident?"),
    ("--save-when counter:queue>5 -- true", 2, "need --provider"),
    ("--save-when span>1s --event sched:sched_switch -- true", 2, "need --provider"),
    ("--stop-when event:order -- true", 2, "need --provider, --event or --usdt"),
    pytest.param("--append -- touch ran", 1, "not a culprit recording", marks=needs_root),
    pytest.param("-o /no/such/folder/a.culprit -- touch ran", 1, "cannot write", marks=needs_root),
    pytest.param("--keep 5s --in-memory -o /no/such/a.culprit -- touch ran", 1, "cannot write", marks=needs_root),
])
def test_a_mistake_gets_one_line_and_changes_nothing(culprit, arguments, status, words):
    (culprit.folder / FILE).write_text("earlier")
    [line] = culprit.error("record", *arguments.split(), status=status).splitlines()
    assert words in line
    assert [(path.name, path.read_text()) for path in culprit.folder.iterdir()] == [(FILE, "earlier")]


@needs_root
def test_a_failed_exec_puts_the_previous_file_back(culprit):
    (culprit.folder / FILE).write_text("earlier")
    (culprit.folder / "script").write_text("#!/no/such/shell\n")
    (culprit.folder / "script").chmod(0o755)
    assert "interpreter" in culprit.error("record", "--", "./script", status=127)
    assert (culprit.folder / FILE).read_text() == "earlier"


@needs_root
def test_under_sudo_the_file_and_the_command_are_the_callers(culprit, public):
    (public / "secret").write_text("root's")
    (public / FILE).symlink_to("secret")
    os.lchown(public / FILE, 1, 1)
    assert culprit("record", "--", "id", "-u", env=SUDO).stdout == f"{NOBODY}\n"
    status = (public / FILE).lstat()
    assert (status.st_uid, status.st_mode) == (NOBODY, 0o100600)
    assert (public / "secret").read_text() == "root's"
    first = (public / FILE).read_bytes()
    assert culprit("record", "--as-root", "--", "id", "-u", env=SUDO).stdout == "0\n"
    assert (public / f"{FILE}.old").read_bytes() == first


@needs_root
@pytest.mark.parametrize("mode", ["", "--append", "--keep 1s", "--keep 1s --in-memory", "--rotate-every 1s"])
def test_under_sudo_no_mode_follows_a_planted_link(culprit, public, mode):
    private = public / "private"
    private.mkdir(mode=0o700)
    (private / "secret").write_text("root's")
    for name, target in (("folder", private), (FILE, private / "secret"), (f"{FILE}.old", private / "secret")):
        (public / name).symlink_to(target)
        os.lchown(public / name, 1, 1)
    assert "another user" in culprit.error("record", *mode.split(), "-o", "folder/secret", "--", "true", env=SUDO)
    culprit("record", *mode.split(), "--", "true", env=SUDO, status=1 if mode == "--append" else 0)
    [secret] = private.iterdir()
    assert (secret.read_text(), secret.stat().st_uid) == ("root's", 0)
    assert {path.stat().st_uid for path in public.glob("*.culprit") if not path.is_symlink()} <= {NOBODY}


@needs_root
def test_under_sudo_what_a_named_recording_saves_is_the_callers(public, named, server):
    named.env.update(SUDO)
    (public / "private").mkdir(mode=0o700)
    (public / "planted").symlink_to("private")
    os.lchown(public / "planted", 1, 1)
    named("start", "--pid", server().pid, "--save-when", "mark", "--on-save", "touch hook")
    named("mark", "now")
    for command in ("save", "stop"):
        assert "another user" in named.error(command, "planted/a.culprit")
        named(command, f"{command}.culprit")
    wait_until((public / "hook").exists)
    made = [*public.glob("*.culprit"), public / "hook"]
    assert len(made) == 4 and {path.stat().st_uid for path in made} == {NOBODY}
    assert not list((public / "private").iterdir())


@pytest.mark.unsanitized
@despite_stalls
def test_an_ordinary_user_gets_whole_stacks_and_one_line_about_root(culprit, as_user):
    done = culprit("record", "--", "./split", 0.3, **as_user)
    assert len([line for line in done.stderr.splitlines() if "sudo would add" in line]) == 1
    by_stack = stacks(culprit)
    assert whole_share(by_stack) > 0.95
    assert time_under(by_stack, "split!parse_request") > time_under(by_stack, "split!render_reply") > 0
    assert by_stack.total() == pytest.approx(300, rel=0.15)


def test_an_ordinary_users_deep_stack_is_broken_with_its_cause(culprit, as_user):
    done = culprit("record", "--", "./shapes", "deep", 50, 200, **as_user)
    working = [stack for stack in stacks(culprit) if "shapes!work" in stack]
    assert working and all(stack[0] == "BROKEN" for stack in working)
    assert "deeper than the copy" in done.stderr


@pytest.mark.unsanitized
@despite_stalls
def test_an_ordinary_users_totals_include_brief_processes_and_the_kernel(culprit, as_user):
    used = float(culprit("record", "--", "./tasks", "processes", 1000, 0.4, **as_user).stdout)
    assert cpu_ms(culprit) == pytest.approx(used, rel=0.1)
    culprit("record", "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=64k", "count=1000", **as_user)
    assert cpu_ms(culprit, where="stack like 'unsampled!%' or mode = 'kernel'") > 0.8 * cpu_ms(culprit) > 10


def test_an_ordinary_user_can_attach_to_their_own_process(culprit, as_user, server, public):
    target = server(threads=2, ms=50, program=public / "tasks", **as_user)
    recorder = culprit.start("record", "--pid", target.pid, stderr=subprocess.DEVNULL, **as_user)
    wait_until(lambda: has_begun(public / FILE))
    target.work()
    target.end()
    assert recorder.wait(60) == 0
    assert time_under(stacks(culprit), "tasks!run_worker") > 30


def test_root_in_a_user_namespace_records_as_an_ordinary_user_does(culprit, as_user):
    if subprocess.run(["unshare", "--map-root-user", "true"], **as_user).returncode != 0:
        pytest.skip("user namespaces are turned off")
    subprocess.run(["unshare", "--map-root-user", *culprit.command("record", "--", "./split", 0.1)],
                   cwd=culprit.folder, check=True, **as_user)
    assert time_under(stacks(culprit), "split!main") > 0


@needs_root
def test_an_ordinary_user_is_told_that_anothers_process_needs_sudo(culprit, as_user, server):
    [line] = culprit.error("record", "--pid", server().pid, **as_user).splitlines()
    assert "sudo" in line


def test_buffers_shrink_to_the_locked_memory_limit(culprit, as_user):
    def limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (64 << 10, 64 << 10))

    done = culprit("record", "--", "./split", 0.2, preexec_fn=limit, status=None, **as_user)
    if done.returncode == 0:
        assert time_under(stacks(culprit), "split!main") > 0
    else:  # this user's other recordings have taken the allowance
        assert "ulimit -l" in done.stderr


@pytest.mark.unsanitized
def test_the_demo_records_or_says_why_not_and_uses_the_bundled_recording(tmp_path, build):
    def demo(folder):
        return subprocess.run([ROOT / "tools/demo"], env={**os.environ, "CULPRIT_BUILD": str(folder)}, check=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout

    (tmp_path / "culprit").symlink_to(build / "culprit")
    without = demo(tmp_path)  # which has no example to run
    assert "top examples/split.culprit" in without and "split!parse_request" in without
    (tmp_path / "examples").symlink_to(build / "examples")
    assert "split!parse_request" in demo(tmp_path)
    assert os.geteuid() != 0 or (tmp_path / "demo.culprit").exists()

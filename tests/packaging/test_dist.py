import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.unsanitized


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory, build):
    if not (ROOT / ".git").exists():
        pytest.skip("the source archive is made from git")
    folder = tmp_path_factory.mktemp("dist")
    output(ROOT / "packaging/make-dist", build.name, env={**os.environ, "DIST": str(folder)})
    return folder


@pytest.fixture(scope="module")
def installed(dist):
    output("dpkg-deb", "-x", *dist.glob("culprit_*.deb"), dist / "root")
    return dist / "root/usr"


def test_the_package_depends_on_what_the_program_loads(dist, installed):
    depends = output("dpkg-deb", "-f", *dist.glob("culprit_*.deb"), "Depends")
    needed = re.findall(r"NEEDED +(lib[\w-]+)", output("objdump", "-p", installed / "bin/culprit"))
    assert {"libbpf", "libzstd"} <= set(needed)
    brought_by_others = {"libm", "libelf", "ld-linux-x86-64"}
    assert [name for name in needed if name not in brought_by_others and name.replace("libz", "z") not in depends] == []


def test_the_static_recorder_is_small_and_has_every_profile(dist, culprit, build):
    recorder = dist / "culprit-record"
    assert recorder.stat().st_size <= 6_000_000
    assert "NEEDED" not in output("objdump", "-p", recorder)
    assert output(recorder, "profiles") == culprit("profiles").stdout
    assert output(recorder, "record", "--help") == culprit("record", "--help").stdout


def test_the_static_recorder_stores_lines(dist, culprit, build):
    output(dist / "culprit-record", "record", "--duration", "500ms", "--kill", "--", build / "examples/split",
           cwd=culprit.folder)
    files = culprit.sql("recording.culprit", "SELECT DISTINCT file FROM cpu WHERE module = 'split' AND line > 0")
    assert any(row["file"].endswith("split.c") for row in files)


def test_each_manual_page_has_its_options_and_no_warning(installed, culprit):
    for command in ("record", "symbols add", "table"):
        page = installed / f"share/man/man1/culprit-{command.replace(' ', '-')}.1.gz"
        shown = subprocess.run(["man", "--warnings", "-l", page], capture_output=True, text=True,
                               env={**os.environ, "MANWIDTH": "200"})
        options = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", culprit(*command.split(), "--help").stdout, re.MULTILINE)
        assert options and [option for option in options if option not in shown.stdout] == []
        assert shown.stderr == ""


COMPLETIONS = [("hotp", "hotpath"), ("symbols ap", "apply"), ("record --inte", "--interval"),
               ("top --format j", "json")]


@pytest.mark.parametrize("typed, offer", COMPLETIONS)
def test_bash_completes(installed, typed, offer):
    script = (f"source {installed}/share/bash-completion/completions/culprit; COMP_WORDS=(culprit {typed});"
              'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _culprit; echo "${COMPREPLY[@]}"')
    assert output("bash", "-c", script).split() == [offer]


@pytest.mark.parametrize("typed, offer", COMPLETIONS)
def test_fish_completes(installed, tmp_path, typed, offer):
    script = f"source {installed}/share/fish/vendor_completions.d/culprit.fish; complete -C 'culprit {typed}'"
    assert output("fish", "--no-config", "-c", script, cwd=tmp_path).split()[0] == offer


@pytest.mark.parametrize("typed, offer", COMPLETIONS)
def test_zsh_completes(installed, tmp_path, typed, offer):
    script = f"""zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell 'fpath=({installed}/share/zsh/vendor-completions $fpath); autoload compinit; compinit -uD'
        zpty -w shell 'culprit() {{ echo "GOT""=$*="; }}'
        zpty -w shell $'culprit {typed}\\t'
        zpty -r shell line '*GOT=*=*'; echo $line"""
    assert offer in output("zsh", "-fc", script, cwd=tmp_path, timeout=60).split("GOT=")[1]


def test_an_install_from_source_is_where_zsh_looks(build, tmp_path):
    output("make", "-C", ROOT, f"BUILD={build.name}", f"DESTDIR={tmp_path}", "install")
    [script] = tmp_path.glob("**/_culprit")
    assert f"/{script.parent.relative_to(tmp_path)}" in output("zsh", "-fc", "print -l $fpath").split()


def test_pkg_config_finds_the_sdk(installed):
    flags = output("pkg-config", "--cflags", "--define-prefix", "culprit",
                   env={**os.environ, "PKG_CONFIG_PATH": str(installed / "share/pkgconfig")})
    output("gcc", "-fsyntax-only", ROOT / "examples/shop_server.c", *flags.split())

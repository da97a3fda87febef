"""The finer rules of pprof's format, with `go tool pprof` as the judge where it is installed."""
import gzip
import shutil
import subprocess

import pytest

from format_helpers import columns, decode, encode, folded, table, write

needs_go = pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")


def profile(stacks=("main",), measures=(("space", "bytes"),), labels=(), drop="", keep="", default=""):
    """In a stack, ";" parts locations and "+" the functions inlined in one. Values count from 1."""
    strings, functions, locations = {"": 0}, {}, {}

    def number(ids, key, first=1):
        return ids.setdefault(key, len(ids) + first)

    def text(value):
        return number(strings, value, 0)

    fields = [(1, encode((1, text(name)), (2, text(unit)))) for name, unit in measures]
    tags = [(3, encode((1, text(key)), (2, text(value)) if isinstance(value, str) else (3, value), (4, text(unit))))
            for key, value, unit in labels]
    fields += [(2, encode(*((1, number(locations, place)) for place in reversed(stack.split(";"))),
                          *((2, index + 1) for index in range(len(measures))), *tags)) for stack in stacks]
    fields += [(4, encode((1, index), *((4, encode((1, number(functions, name)))) for name in place.split("+")[::-1])))
               for place, index in locations.items()]
    fields += [(5, encode((1, index), (2, text(name)))) for name, index in functions.items()]
    fields += [(7, text(drop)), (8, text(keep)), (9, 1), (14, text(default))]
    return encode(*fields, *((6, value) for value in strings))


def pprof(culprit, *arguments):
    return subprocess.run(["go", "tool", "pprof", "-symbolize=none", *arguments], cwd=culprit.folder, check=True,
                          capture_output=True, text=True).stdout


DROP, KEEP = r"malloc|tc_.*|\(anonymous namespace\)::grow|Pool::operator\(\)", "tc_own"
PRUNED = {
    "a;malloc;mmap": "a", "b;tc_own;tc_new;x": "b;tc_own", "c;Malloc;malloc2": "c;Malloc;malloc2",
    "d;e+malloc+x;y": "d;e", "f;malloc+x": "f", "malloc;tc_new;g;malloc": "malloc;tc_new;g", "h;.malloc(int)": "h",
    "i;(anonymous namespace)::grow(int)": "i", "j;Pool::operator()(int)": "j", "k+malloc;l": "k;l"}


def test_dropped_frames_go_with_all_that_they_call(culprit):
    trace = write(culprit, "heap", profile(PRUNED, drop=DROP, keep=KEEP))
    assert folded(culprit, trace) == dict.fromkeys(PRUNED.values(), 1)


@needs_go
@pytest.mark.unsanitized
def test_pprof_drops_the_same_frames(culprit):
    trace = write(culprit, "heap", profile(PRUNED, drop=DROP, keep=KEEP))
    pprof(culprit, "-proto", "-output=pruned", "heap")
    pruned = decode(gzip.decompress((culprit.folder / "pruned").read_bytes()))
    without_rule = encode(*((field, value) for field in pruned if field not in (7, 8) for value in pruned[field]))
    assert folded(culprit, write(culprit, "plain", without_rule)) == folded(culprit, trace)


@pytest.mark.parametrize("drop, keep", [("(", ""), ("a.*", "("), ("(a|aa)+[bc]", "")])
def test_a_bad_or_endless_pattern_drops_nothing_and_says_so(culprit, drop, keep):
    stack = "main;" + "a" * 100
    trace = write(culprit, "heap", profile([stack], drop=drop, keep=keep))
    assert folded(culprit, trace) == {stack: 1}
    assert "bad or slow pattern" in culprit("top", trace).stderr


@pytest.mark.parametrize("names, default, total", [
    ("aba", "a", 1), ("abc", "absent", 3), ([f"m{index}" for index in range(40)], "", 40)])
def test_the_default_sample_type_is_the_first_of_its_name_or_else_the_last(culprit, names, default, total):
    trace = write(culprit, "many", profile(measures=[(name, "count") for name in names], default=default))
    assert culprit.json("top", trace)["total"] == total
    assert ("only 32" in culprit("top", trace).stderr) == (len(names) > 32)


@pytest.mark.parametrize("unit, ms", [("Millisecond", 1), ("μs", 0.001), ("sec", 1000), ("hours", 3_600_000)])
def test_time_is_known_by_each_of_pprofs_spellings(culprit, unit, ms):
    top = culprit.json("top", write(culprit, "timed", profile(measures=[("wall", unit)])))
    assert (top["total"], top["unit"]) == (ms, "ms")


@pytest.mark.parametrize("options, name", [([], "inuse_space"), (["--weight", "alloc_space"], "alloc_space")])
def test_an_export_keeps_the_name_of_its_sample_type(culprit, options, name):
    trace = write(culprit, "heap", profile(measures=[("alloc_space", "bytes"), ("inuse_space", "bytes")]))
    culprit("export", trace, *options, "-o", "again.pb.gz")
    assert culprit.json("info", "again.pb.gz")["facts"]["measure"] == name


def test_labels_keep_their_units_and_an_empty_one_is_none(culprit):
    trace = write(culprit, "labelled", profile(labels=[
        ("route", "", ""), ("route", "/buy", ""), ("request", 64, ""), ("tries", 0, "calls"), ("tries", 5, "loops")]))
    assert columns(table(culprit, trace, "cpu"), "route", "request", "tries", "tries_") == [("/buy", "64", "0", "5")]
    assert [culprit.json("top", trace, "--weight", name)["unit"] for name in ("request", "tries_")] == [
        "bytes", "loops"]


@pytest.mark.parametrize("content, warning", [
    (profile(labels=[("tag", "a", ""), ("tag", "b", "")]), "several values"),
    (profile() + encode((5, encode((1, 1), (2, 1)))), "one id"),
    (profile() + encode((4, encode((1, 2), (4, encode((1, 9)))))), "function is not listed"),
], ids=["label", "id", "function"])
def test_what_cannot_be_shown_faithfully_is_stated(culprit, content, warning):
    assert warning in culprit("top", write(culprit, "odd", content)).stderr


@pytest.mark.parametrize("content, message", [
    (profile() * 2, "culprit merge"), (encode((6, "first")) + profile(), "list of strings")], ids=["joined", "shifted"])
def test_what_pprof_refuses_for_its_strings_is_refused(culprit, content, message):
    assert message in culprit.error("top", write(culprit, "odd", content))


def test_the_program_is_the_first_mapping_of_an_export(culprit):
    stacks = {"app!main;libc.so.6!read;[vdso]!time": 1}
    culprit("export", write(culprit, "in", f"{next(iter(stacks))} 1\n"), "-o", "out.pprof")
    fields = decode(gzip.decompress((culprit.folder / "out.pprof").read_bytes()))
    assert fields[6][decode(fields[3][0])[5][0]] == b"app"
    assert folded(culprit, "out.pprof") == stacks


def test_a_table_named_samples_is_exported_with_its_own_weight(culprit):
    trace = write(culprit, "script", "app 1/1 [000] 1.0: 500 samples:\n\t10 main (/bin/app)\n")
    culprit("export", trace, "--of", "samples", "-o", "out.pprof")
    assert culprit.json("top", "out.pprof")["total"] == 500


@pytest.mark.parametrize("measures, count", [
    ([("alloc_objects", "count"), ("alloc_space", "bytes"), ("inuse_objects", "count"), ("inuse_space", "bytes")], 3),
    ([("space", "bytes"), ("goroutine", "count")], 2), ([("a", "bytes"), ("b", "bytes")], 1),
    ([("a", "bytes"), ("samples", "count"), ("cycles", "count")], 2)])
def test_a_count_is_of_the_type_that_goes_with_the_weight(culprit, measures, count):
    trace = write(culprit, "in", profile(measures=measures))
    assert culprit.json("top", trace, "--weight", "count")["total"] == count

"""Cut and damaged speedscope and pprof files yield what is readable, state the loss, and invent nothing."""
import json
import random
import subprocess
from collections import Counter

import pytest

from format_helpers import encode, folded, write

FRAMES = [{"name": "main"}, {"file": "a.py", "name": 'w"{,]'}, {"name": "é"}]
SAMPLED = {"type": "sampled", "name": "s", "unit": "seconds", "startValue": 0, "endValue": 1,
           "samples": [[0, 1], [0], [0, 1, 2]], "weights": [1e-3, 0.25, 12]}
EVENTED = {"type": "evented", "name": "e", "unit": "microseconds", "startValue": 0, "endValue": 90000, "events": [
    {"type": kind, "frame": frame, "at": at}
    for kind, frame, at in [("O", 0, 0), ("O", 2, 1000), ("C", 2, 5000), ("C", 0, 5500)]]}
SAMPLED_STACKS = {'s;main;w"{,]': 1, "s;main": 250, 's;main;w"{,];é': 12000}
EVENTED_STACKS = {"e;main": 1.5, "e;main;é": 4}


def speedscope(**members):
    return json.dumps(members, separators=(",", ":"), ensure_ascii=False).replace("0.001", "1e-3").encode()


def backwards(profile):
    return dict(reversed(profile.items()))


FRAMES_FIRST = speedscope(shared={"frames": FRAMES}, profiles=[EVENTED, SAMPLED])
FRAMES_LAST = speedscope(profiles=[SAMPLED, EVENTED], shared={"frames": FRAMES})
KEYS_BACKWARDS = speedscope(shared={"frames": FRAMES}, profiles=[backwards(SAMPLED), backwards(EVENTED)])
WEIGHTS_FIRST = speedscope(shared={"frames": FRAMES}, profiles=[{"unit": "", "weights": [], **SAMPLED}])

MEASURES = [(1, encode((1, 1), (2, 2)))]
SAMPLES = [(2, encode((1, 1), (2, 3_000_000))), (2, encode((1, 2), (1, 1), (2, 500_000_000)))]
LOCATIONS = [(4, encode((1, number), (4, encode((1, number))))) for number in (1, 2)]
FUNCTIONS = [(5, encode((1, number), (2, number + 2))) for number in (1, 2)]
STRINGS = [(6, text) for text in ("", "cpu", "nanoseconds", "main", "work")]
FIELDS = MEASURES + SAMPLES + LOCATIONS + FUNCTIONS + STRINGS
NONSENSE = b"\x0f\xff"

FILES = {"frames first": FRAMES_FIRST, "frames last": FRAMES_LAST, "keys backwards": KEYS_BACKWARDS,
         "weights first": WEIGHTS_FIRST, "pprof": encode(*FIELDS)}


def read(culprit, content):
    """Each sample's stack and time (None if its weight is not time), and the warnings; or None and the error."""
    done = culprit("sql", write(culprit, "damaged", content), "select * from cpu", "--format", "json", status=None,
                   errors="replace")
    assert done.returncode in (0, 1, 2), done.stderr
    if done.returncode:
        return None, done.stderr
    return [(row["stack"], row.get("weight_ms")) for row in json.loads(done.stdout)["rows"]], done.stderr


def times(rows):
    return Counter(weight for _, weight in rows or [] if weight is not None)


def is_like(stack, original):
    """Names may be unknown, and a profile that is left alone does not hang under its name."""
    frames, originals = stack.split(";"), original.split(";")
    originals = originals[len(originals) == len(frames) + 1 and originals[0] in "se":]
    return len(frames) == len(originals) and all(a in (b, "?!?") for a, b in zip(frames, originals))


def test_no_damage_harms_these_readers(culprit, build):
    paths = [write(culprit, name, content) for name, content in FILES.items()]
    done = subprocess.run([build / "tests/read_damaged", "500", *paths], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_at_any_byte_yields_only_its_own_samples(culprit, name):
    whole, warnings = read(culprit, FILES[name])
    assert whole and not warnings
    yields = 0
    for size in range(1, len(FILES[name])):
        rows, message = read(culprit, FILES[name][:size])
        if rows is None:
            assert "again" in message or "not a trace" in message, size
            continue
        yields += 1
        assert "could not be read" in message, size
        assert not times(rows) - times(whole), size
        for stack, weight in rows:
            assert any(is_like(stack, original) for original, same in whole if weight in (same, None)), size
    assert yields >= 10


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", FILES)
def test_damage_that_breaks_the_syntax_is_stated_and_adds_no_weight(culprit, name):
    whole, _ = read(culprit, FILES[name])
    chance = random.Random(name)
    yields = 0
    for _ in range(80):
        content = bytearray(FILES[name])
        at = chance.randrange(len(content) - 4)
        content[at:at + 4] = chance.choice([bytes(4), b"\xff" * 4, b"]\x07[\x07", b'\x07{",', b"}\x0f\x0f,"])
        rows, message = read(culprit, content)
        if name == "pprof" and at > len(encode(*FIELDS[:-len(STRINGS)])):
            continue  # any bytes are a valid name
        yields += bool(rows)
        assert message, content
        assert name == "pprof" or not times(rows) - times(whole), content
    assert yields


@pytest.mark.parametrize("content, sound, damaged, stacks", [
    (FRAMES_LAST, b"[0,1,2]", b"[0,\0,2]", {'s;main;w"{,]': 1, **EVENTED_STACKS}),
    (FRAMES_LAST, b"0.25,12]", b"0.25,1]]", {'s;main;w"{,]': 1, **EVENTED_STACKS}),
    (FRAMES_LAST, b'"profiles":', b'"profiles";', {**SAMPLED_STACKS, **EVENTED_STACKS}),
    (FRAMES_FIRST, b"5500", b"55x0", {"e;main": 1, **SAMPLED_STACKS}),
], ids=["samples", "weights", "outside", "events"])
def test_damage_to_one_speedscope_profile_leaves_the_rest(culprit, content, sound, damaged, stacks):
    trace = write(culprit, "damaged", content.replace(sound, damaged))
    assert folded(culprit, trace) == stacks
    assert "damaged at line 1, column" in culprit("top", trace).stderr


def test_samples_whose_weights_are_cut_off_are_counted_as_lost(culprit):
    info = culprit.json("info", write(culprit, "cut", FRAMES_LAST[:FRAMES_LAST.index(b"0.25") + 3]))
    assert info["truncated"] and info["tables"]["cpu"] == 1
    assert "2 records could not be read: a sample's weight or unit is lost" in culprit("top", "cut").stderr
    assert culprit.json("top", "cut", "--of", "unweighted")["total"] == 2


def test_stacks_with_no_weight_left_are_counted_and_are_not_time(culprit):
    content = speedscope(shared={"frames": FRAMES}, profiles=[SAMPLED])
    trace = write(culprit, "cut", content[:content.index(b"1e-3")])
    assert folded(culprit, trace) == {stack.removeprefix("s;"): 1 for stack in SAMPLED_STACKS}
    assert culprit.json("top", trace)["unit"] == "count"
    assert "each sample counts as 1" in culprit("top", trace).stderr


def numbered_profile(name, order, depth=1):
    """Sample N is in frame N and weighs 100 + N ms."""
    members = {"samples": [[0] * depth + [index] for index in range(40)], "weights": list(range(100, 140))}
    return {"type": "sampled", "name": name, "unit": "milliseconds", **{key: members[key] for key in order}}


NUMBERED_FRAMES = {"frames": [{"name": str(index)} for index in range(40)]}


@pytest.mark.parametrize("order", [("samples", "weights"), ("weights", "samples")])
@pytest.mark.parametrize("sound, depth", [(b",20]", 1), (b",20],[0", 200), (b"120,", 1)],
                         ids=["stack", "deep", "weight"])
def test_samples_on_both_sides_of_damage_keep_their_own_weights(culprit, order, sound, depth):
    content = speedscope(shared=NUMBERED_FRAMES, profiles=[numbered_profile("s", order, depth)])
    rows, warnings = read(culprit, content.replace(sound, bytes(len(sound))))
    assert all(weight == 100 + int(stack.split(";")[-1]) for stack, weight in rows)
    assert {*range(100, 118), *range(124, 140)} <= set(times(rows)) and "could not be read" in warnings


def test_stacks_never_take_the_weights_of_the_next_profile(culprit):
    content = speedscope(shared=NUMBERED_FRAMES,
                         profiles=[numbered_profile(name, ("samples", "weights")) for name in "ab"])
    start, end = content.index(b"[0,20]"), content.rindex(b"[0,30]")
    rows, _ = read(culprit, content[:start] + bytes(end - start) + content[end:])
    assert rows and not times(rows)


@pytest.mark.parametrize("content", [FRAMES_LAST[:FRAMES_LAST.index(b'"shared"')], encode(*FIELDS[:-2])],
                         ids=["speedscope", "pprof"])
def test_lost_names_are_blamed_on_the_file_and_not_on_a_jit(culprit, content):
    warnings = culprit("top", write(culprit, "cut", content)).stderr
    assert "the file has lost its names" in warnings and "JIT" not in warnings


@pytest.mark.parametrize("filler", [b"{", b'{"a":', b'{"', b'{"a":[1,2,', b"{}"])
def test_the_search_for_what_survives_is_linear(culprit, filler):
    content = FRAMES_FIRST[:-2] + b"\0" + filler * 200_000
    assert culprit.json("top", write(culprit, "long", content), timeout=20)["total"] == 12256.5


@pytest.mark.parametrize("index, field, stacks", [
    (1, 2, {"main;work": 500}), (4, 4, {"main": 3, "main;?!?": 500}), (5, 5, {"?!?": 3, "?!?;work": 500}),
    (10, 5, {"?!?": 3, "?!?;?!?": 500}),  # a string, whose successor must not take its place
])
def test_a_damaged_pprof_record_costs_only_itself(culprit, index, field, stacks):
    trace = write(culprit, "damaged", encode(*FIELDS[:index], (field, NONSENSE), *FIELDS[index + 1:]))
    assert folded(culprit, trace) == stacks
    assert "is damaged" in culprit("top", trace).stderr


def test_a_damaged_sample_type_does_not_lend_its_values_to_another(culprit):
    sample = (2, encode((1, 1), (2, 3_000_000), (2, 7)))
    trace = write(culprit, "damaged", encode(*MEASURES, (1, NONSENSE), sample, *LOCATIONS, *FUNCTIONS, *STRINGS))
    assert folded(culprit, trace) == {"main": 3}
    assert "lost its name or unit" in culprit("top", trace).stderr
    assert culprit.json("top", trace, "--weight", "value_2")["total"] == 7


def test_a_pprof_cut_before_its_strings_gives_counts_by_address(culprit):
    content = encode((1, encode((1, 1), (2, 2))), (1, encode((1, 3), (2, 4))), (5, encode((1, 1), (2, 5))),
                     (4, encode((1, 1), (3, 0x4a10), (4, encode((1, 1))))),
                     *[(2, encode((1, 1), (2, 3), (2, 30_000_000)))] * 4)
    trace = write(culprit, "cut", content)
    assert folded(culprit, trace) == {"?!0x4a10": 12}
    top = culprit.json("top", trace, "--weight", "value_2")
    assert top["total"] == 120_000_000 and top["unit"] != "ms"
    assert "its values are plain numbers" in culprit("top", trace).stderr


def test_pprof_records_are_found_again_after_damage_between_them(culprit):
    content = encode(*MEASURES, *SAMPLES * 4) + bytes(5) + encode(*FIELDS[1:])
    assert folded(culprit, write(culprit, "damaged", content)) == {"main": 15, "main;work": 2500}
    assert "a stretch of the file is damaged" in culprit("top", "damaged").stderr

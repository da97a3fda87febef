"""Random traces and settings give what a naive engine gives, on the command line and through the caches."""
import json
import random
import subprocess
from fractions import Fraction

import pytest

from naive_stacks import Sample, View

FRAMES = ["/opt/a/app!main", "/opt/a/app!work", "/opt/b/app!work", "/opt/a/app!Tree::walk", "/lib/libc.so!malloc",
          "/lib/libc.so!free", "/lib/libc.so!?", "C:\\w\\ntdll!Heap", "BROKEN", "plain", "Thread (21) pool"]
OWNERS = [{"process": "app", "pid": 10, "thread": "main", "tid": 11},
          {"process": "app", "pid": 10, "thread": "pool", "tid": 12},
          {"process": "db", "pid": 20, "thread": "pool", "tid": 21},
          {"pid": 0, "tid": 0}]
CHOICES = {
    "group": ["{%}!=>module $1", "{%}!->module $1", "app!->;!=>OTHER", "^Process {%}->$1;^Thread->Thread",
              "Thread|main|malloc->same", "pool=>pool;work=>pool", "^Process|^Thread->one", "{%}::->class $1;class=>C"],
    "fold": ["libc", "^Thread", "Process;main", "work|walk", "OTHER", "same"],
    "include": ["work", "app;malloc", "pool|plain", "Process", "same"],
    "exclude": ["BROKEN", "free;db", "^/opt/b"],
    "fold-percent": ["3", "11", "27"],
    "start": ["0.25", "7.125", "30"],
    "end": ["12.5", "21.375", "200"],
}


def random_rows(rng, count):
    stacks = [rng.choices(FRAMES, k=rng.choice([0, 1, 2, 4, 7])) for _ in range(8)]
    return [{**rng.choice(OWNERS), "time_ms": rng.randrange(320) / 8, "stack": ";".join(rng.choice(stacks)),
             "weight_ms": rng.choice([0.25, 1, 1, 9.5]), "bytes": rng.randrange(1, 999)} for _ in range(count)]


def samples_of(rows, weight, sign):
    for row in rows:
        owners = [f"Process {row['process']} ({row['pid']})", f"Thread ({row['tid']}) {row['thread']}"] \
            if row["tid"] else []
        yield Sample(Fraction(row["time_ms"]), sign * Fraction(row[weight]),
                     owners + [frame for frame in row["stack"].split(";") if frame], sign)


def check(answer, view, expected):
    assert answer["total"] == pytest.approx(float(view.total), abs=1e-5)
    rows = {(row["role"], row["name"]) if "role" in row else tuple(row.get("path", [row["name"]])): row
            for row in answer["rows"]}
    assert len(rows) == len(answer["rows"]) and rows.keys() == expected.keys()
    for key, row in rows.items():
        wanted = expected[key]
        for field in ("exc", "inc", "exc_count", "inc_count", "fold"):
            assert abs(row[field] - float(getattr(wanted, field))) < 1e-5, (key, field)
        if wanted.shares:
            assert abs(row["first_ms"] - float(min(sample.time for sample, _ in wanted.shares))) < 1e-5, key
            assert abs(row["last_ms"] - float(max(sample.end for sample, _ in wanted.shares))) < 1e-5, key
        assert all(got in allowed for got, allowed in zip(row["when"], view.when(wanted), strict=True)), key


def random_question(rng, samples, is_time):
    settings = {option: rng.choice(choices) for option, choices in CHOICES.items() if rng.random() < 0.4}
    view = View(samples, is_time, settings)
    words = [word for option, value in settings.items() for word in (f"--{option}", value)]
    command = rng.choice(["top", "tree", "callers", "callees", "caller-callee"])
    if command in ("top", "tree"):
        return [command, *words], view, view.top() if command == "top" else view.callees("ROOT")
    focus, = rng.choice(sorted(view.top()))
    return [command, *words, "--focus", focus], view, getattr(view, command.replace("-", "_"))(focus)


def ask_one_session(build, files, questions, inputs):
    lines = "".join("\t".join(words + inputs) + "\n" for words, _, _ in questions)
    answers = subprocess.run([build / "tests/ask_session", *files], input=lines, stdout=subprocess.PIPE, text=True,
                             check=True).stdout.split("\f")[:-1]
    return [json.loads(text[text.index("{"):]) for text in answers]


@pytest.mark.parametrize("seed", [*range(8), *(pytest.param(i, marks=pytest.mark.unsanitized) for i in range(8, 32))])
def test_views_agree_with_a_naive_engine(culprit, build, write_trace, seed):
    rng = random.Random(seed)
    table, weight = rng.choice([("cpu", "weight_ms"), ("network", "bytes")])
    samples, files = [], []
    for sign in [1, -1][:rng.choice([1, 1, 2])]:
        rows = random_rows(rng, 25 if seed % 4 else 300)  # with many samples a stack, the caches sum When by stack
        samples += samples_of(rows, weight, sign)
        files.append(str(write_trace(f"{sign}.culprit", **{table: rows})))
    inputs = [files[0], "--of", table] + ["--baseline", files[-1]] * (len(files) - 1)
    questions = [random_question(rng, samples, table == "cpu") for _ in range(6)]

    answers = ask_one_session(build, files, questions, inputs)
    for (words, view, expected), cached in zip(questions, answers, strict=True):
        check(culprit.json(*words, *inputs), view, expected)
        check(cached, view, expected)


def zoomed_tree(rng, samples, depth):
    start = rng.randrange(300)
    settings = {"start": str(start), "end": str(start + rng.choice([0.5, 20, 900]))}
    view = View(samples, True, settings)
    words = ["tree", "--start", settings["start"], "--end", settings["end"], "--depth", str(depth)]
    return words, view, {path: row for path, row in view.callees("ROOT").items() if len(path) <= depth + 1}


@pytest.mark.parametrize("seed", range(2))
def test_a_tree_that_is_unfolded_between_zooms_agrees_with_a_naive_engine(build, write_trace, seed):
    """One stack has more samples than a block holds, and more threads than a small table does."""
    rng = random.Random(seed)
    stacks = [";".join(rng.choices(FRAMES[:6], k=depth)) for depth in (3, 1, 2, 4)]
    rows = [{"process": "app", "pid": 10, "thread": "pool", "tid": 100 + rng.randrange(40), "weight_ms": 0.25,
             "time_ms": (index + rng.randrange(9)) / 2, "stack": rng.choices(stacks, [20, 1, 1, 1])[0]}
            for index in range(700)]
    samples, files = list(samples_of(rows, "weight_ms", 1)), [str(write_trace(cpu=rows))]
    questions = [zoomed_tree(rng, samples, depth) for depth in (1, 2, 1, 4, 3, 9)]

    for (_, view, expected), answer in zip(questions, ask_one_session(build, files, questions, files), strict=True):
        check(answer, view, expected)
        parents = {path[:-1] for path in view.callees("ROOT")}
        assert all(row["has_children"] == (tuple(row["path"]) in parents) for row in answer["rows"])


def test_work_shared_among_threads_gives_the_sums_of_sql(culprit, build):
    subprocess.run([build / "tests/generate_trace", culprit.folder / "big", "150000", "20000", "6", "40"], check=True)
    expected = culprit.sql("big", "select module || '!' || function as name, count(*) as exc from cpu "
                                  "group by 1 order by 2 desc limit 5")

    top = culprit.rows("top", "big", "--limit", 5)
    root = culprit.rows("top", "big", "--limit", 1, "--sort", "inc")[0]
    tree_root = culprit.rows("tree", "big", "--depth", 1)[0]

    assert [(row["name"].split("!")[-1], row["exc"]) for row in top] == \
        [(row["name"].split("!")[-1], row["exc"]) for row in expected]
    assert root["inc"] == tree_root["inc"] == 150000
    assert root["when"] == tree_root["when"] == "*" * 32


def test_a_session_with_sums_for_each_stack_answers_as_the_command_line_does(culprit, build):
    trace = str(culprit.folder / "repeats")
    subprocess.run([build / "tests/generate_trace", trace, "100000", "500", "6", "40"], check=True)
    focus = ["--focus", culprit.rows("top", trace, "--limit", 1)[0]["name"]]
    questions = [["top", "--sort", "inc"], ["callers", *focus, "--depth", "2"], ["callees", *focus, "--depth", "1"],
                 ["caller-callee", *focus], ["top", "--preset", "modules"], ["top", "--thread", "100007"]]

    answers = ask_one_session(build, [trace], [(words, None, None) for words in questions], [trace])

    for words, answer in zip(questions, answers, strict=True):
        assert answer["rows"] and answer["rows"] == culprit.rows(*words, trace), words

"""Every format, plain and packed, cut and overwritten: what is readable is shown, and the loss is stated."""
import gzip
import io
import json
import lzma
import re
import subprocess
import tarfile

import pytest

from format_helpers import decode, encode, folded, write
from perf_writer import PerfData
from test_readers import FOLDED, FOLDED_STACKS, SCRIPT, XML, zipped

SAMPLE_COUNT = 600
LOSS = re.compile("could not be read|truncated|cut short")
STREAMS = {"gzip": lambda data: gzip.compress(data, mtime=0), "xz": lzma.compress,
           "zstd": lambda data: subprocess.check_output(["zstd"], input=data)}
PACKINGS = {"plain": bytes, "gzip": STREAMS["gzip"], "zip": lambda data: zipped({"a": data})}
FORMATS = ["perf", "perf pipe", "perf-script", "folded", "pprof", "speedscope", "perfview"]


def functions(index):
    return [f"f{digit}" for digit in str(1000 + index * 7919 % 9000)]


def script():
    return "".join(f"app 7/7 [000] {1 + index / 1000:.6f}: 1000000 cpu-clock:\n"
                   + "".join(f"\t10 {name} (/bin/app)\n" for name in functions(index)) + "\n"
                   for index in range(SAMPLE_COUNT)).encode()


def recording():
    data = PerfData()
    data.mmap(7, 0x1000, 0x1000, "/bin/app")
    for index in range(SAMPLE_COUNT):
        data.sample(7, 7, index)
    return data


def whole_file(culprit, name):
    """Its samples weigh 1 ms each, so the total is their number whether or not the unit survives."""
    if name == "perf-script":
        return script()
    if name in ("perf", "perf pipe"):
        return recording().file() if name == "perf" else recording().pipe()
    culprit("export", write(culprit, "source", script()), "--format", name, "-o", f"whole.{name}")
    content = (culprit.folder / f"whole.{name}").read_bytes()
    return gzip.decompress(content) if name == "pprof" else content


def top(culprit, content):
    """The total and the warnings, or 0 and the error."""
    done = culprit("top", write(culprit, "damaged", content), "--format", "json", status=None, errors="replace")
    assert done.returncode in (0, 1), done.stderr
    return 0 if done.returncode else json.loads(done.stdout)["total"], done.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("name", FORMATS)
def test_a_later_cut_keeps_more_and_each_states_the_loss(culprit, name, packing):
    content = PACKINGS[packing](whole_file(culprit, name))
    totals = []
    for share in (0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99, 0.999):
        cut = content[:int(len(content) * share)]
        if packing == "plain":  # a cut between two lines, or two of a pipe's records, leaves a valid file
            cut = cut[:-1 if len(cut) % 8 == 0 else None].rstrip(b")\n")
        total, message = top(culprit, cut)
        is_whole = total == SAMPLE_COUNT and packing == "zip"
        assert is_whole or (LOSS.search(message) if total else "again" in message), (share, message)
        totals.append(total)
    assert totals == sorted(totals) and 0.97 * SAMPLE_COUNT <= totals[-1] <= SAMPLE_COUNT
    assert totals[-3] > SAMPLE_COUNT / 2


@pytest.mark.parametrize("name", FORMATS)
def test_overwritten_bytes_cost_only_the_samples_near_them(culprit, name):
    content = whole_file(culprit, name)
    at = len(content) * 3 // 4
    total, message = top(culprit, content[:at] + bytes(72) + content[at + 72:])
    assert 0.97 * SAMPLE_COUNT <= total < SAMPLE_COUNT and LOSS.search(message), message


@pytest.mark.parametrize("name", ["pprof", "speedscope"])
def test_a_cut_export_keeps_its_unit_and_names(culprit, name):
    content = whole_file(culprit, name)
    trace = write(culprit, "cut", content[:len(content) // 2])
    assert culprit.json("top", trace)["unit"] == "ms"
    assert folded(culprit, trace).items() < folded(culprit, "source").items()


def test_a_pprof_export_cut_between_two_samples_states_the_loss(culprit):
    content = whole_file(culprit, "pprof")
    total, message = top(culprit, content[:content.rindex(encode((2, decode(content)[2][-1])))])
    assert total == SAMPLE_COUNT - 1 and "cut off" in message


def test_a_sample_that_is_cut_among_its_frames_is_broken(culprit):
    trace = write(culprit, "cut", SCRIPT[:SCRIPT.index("namespace")])
    assert folded(culprit, trace) == {
        "Process Web Content 2 (70);Thread (71) Web Content 2;BROKEN;?!helper(int);vmlinux!do_syscall_64": 2}


@pytest.mark.parametrize("middle", [b"\0\0\0 mid(int) (/a)\n\t30 main (/a)\n",
                                    b"\t\xa5\xa5mid(int) (/a)\n\t30 main (/a)\n", b"\t20 mid(int)"])
def test_a_damaged_frame_invents_no_caller(culprit, middle):
    trace = write(culprit, "damaged", b"app 7/7 1.000000: 1000000 cpu-clock:\n\t10 leaf (/a)\n" + middle)
    assert folded(culprit, trace) == {"Process app (7);Thread (7) app;BROKEN;a!leaf": 1}


def test_a_damaged_heading_leaves_the_sample_before_it_whole(culprit):
    trace = write(culprit, "damaged", b"app 7/7 1.000000: 1000000 cpu-clock:\n\t10 leaf (/a)\n\n\0\0 cpu-clock:\n")
    assert folded(culprit, trace) == {"Process app (7);Thread (7) app;a!leaf": 1}


def test_damage_to_a_perfview_frame_costs_only_its_name(culprit):
    trace = write(culprit, "damaged", XML.replace("app!main", "app\0main"))
    assert folded(culprit, trace) == {"?!?;app!Box<int>::get": 0.25, "?!?": 1, "outer;inner": 2}
    assert culprit.json("top", trace)["unit"] == "ms" and not culprit.json("info", trace)["truncated"]


def test_an_impossible_period_is_damage(culprit):
    data = recording()
    data.sample(7, 7, SAMPLE_COUNT, period=2**56)
    total, message = top(culprit, data.file())
    assert total == SAMPLE_COUNT and "1 record could not be read" in message


def test_a_wrong_gzip_checksum_is_stated(culprit):
    total, message = top(culprit, gzip.compress(FOLDED.encode(), 0).replace(b"read 3", b"read 2"))
    assert total == 5.5 and "numbers may be wrong" in message


@pytest.mark.parametrize("tool", STREAMS)
def test_a_cut_stream_yields_what_its_own_tool_does(culprit, tool):
    content = STREAMS[tool]("".join(f"main;f{index * 7919 % 9000:020} 1\n" for index in range(12000)).encode())
    for size in (len(content) * 6 // 10, len(content) * 9 // 10, len(content) - 1):
        unpacked = subprocess.run([tool, "-dc"], input=content[:size], capture_output=True).stdout
        total, message = top(culprit, content[:size])
        assert 0 < unpacked.count(b" 1") <= total <= 12000 and "it ends early" in message
    assert total == 12000


@pytest.mark.parametrize("tool", STREAMS)
def test_no_overwritten_byte_of_a_stream_changes_a_total_unseen(culprit, tool):
    content = STREAMS[tool](script())
    for at in (*range(8, len(content), len(content) // 12), len(content) - 3):
        total, message = top(culprit, content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1:])
        assert total == SAMPLE_COUNT or ("may be wrong" if total else "again") in message
    assert total == SAMPLE_COUNT and "may be wrong" in message  # only its trailer is damaged


@pytest.mark.parametrize("tool", STREAMS)
def test_a_joined_stream_that_lost_its_start_is_stated_and_padding_is_not(culprit, tool):
    first, second = STREAMS[tool](b"a;b 1\n"), STREAMS[tool](b"a;c 9\n")
    total, message = top(culprit, first + b"\0" + second[1:])
    assert total == 1 and f"is not {tool}" in message
    assert top(culprit, first + second + bytes(500)) == (10, "")


def test_perf_data_in_a_damaged_gzip_is_read_to_its_first_damage_also_inside_a_tar(culprit):
    content = bytearray(recording().file())
    content[len(content) // 2:len(content) // 2 + 100] = bytes(100)
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("perf.data")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    alone, inside = (top(culprit, gzip.compress(data)[:-8] + bytes(8))[0] for data in (content, tar.getvalue()))
    assert 0 < inside == alone < top(culprit, bytes(content))[0]


def test_a_zip_cut_between_its_members_is_truncated(culprit):
    content = zipped({"perf.data.txt": SCRIPT, "perf-90.map": "7f0000000000 100 compiled\n"})
    total, message = top(culprit, content[:content.rindex(b"PK\3\4")])
    assert total == 4 and "truncated" in message


def test_a_gzip_in_a_cut_zip_yields_its_start(culprit):
    content = zipped({"a.gz": gzip.compress(script())})
    total, message = top(culprit, content[:len(content) // 2])
    assert 0 < total < SAMPLE_COUNT and "truncated" in message


def test_joined_gzip_streams_and_a_gzip_in_a_gzipped_tar_are_whole(culprit):
    joined = b"".join(gzip.compress(line.encode()) for line in FOLDED.splitlines(keepends=True))
    with tarfile.open(culprit.folder / "a.tgz", "w:gz") as archive:
        member = tarfile.TarInfo("stacks.gz")
        member.size = len(joined)
        archive.addfile(member, io.BytesIO(joined))
    assert folded(culprit, "a.tgz") == FOLDED_STACKS and not culprit("top", "a.tgz").stderr


def test_a_recording_cut_before_its_first_sample_names_the_cut(culprit):
    content = whole_file(culprit, "culprit")
    total, message = top(culprit, content[:len(content) // 10])
    assert total == 0 and "Copy it again" in message and "Record for longer" not in message

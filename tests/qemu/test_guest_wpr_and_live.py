"""wpr, xperf and live on a whole machine."""
import json

import pytest

from recording import stacks, time_under

whole_machine = pytest.mark.guest("""
trap 'culprit cancel 2> /dev/null || true' EXIT
ln -s "$(which culprit)" wpr
ln -s "$(which culprit)" xperf
./wpr -start CPU -start DiskIO -filemode
culprit live --table cpu > lines &
until [ -s lines ]; do kill -0 $!; sleep 0.1; done
split 0.3
./wpr -status > wpr-status
./wpr -stop wpr.etl
wait $!
./xperf -on Base -stackwalk Profile -setprofint 20000
split 0.3
./xperf -d xperf.etl
rm wpr xperf
culprit live --table cpu --duration 300ms > /dev/null 2> live-alone
""", programs=["examples/split.c"])


@whole_machine
@pytest.mark.parametrize("trace, profiles", [("wpr.etl", "cpu,waits,disk"), ("xperf.etl", "cpu,disk,memory")])
def test_the_usual_command_lines_record_the_whole_machine(guest, culprit, trace, profiles):
    assert time_under(stacks(culprit, guest / trace), "split!serve") > 0
    assert f"whole machine ({profiles}" in (guest / "output").read_text()


@whole_machine
def test_live_follows_the_default_recording(guest):
    assert "Logging mode            : File" in (guest / "wpr-status").read_text()
    rows = [json.loads(line) for line in (guest / "lines").read_text().splitlines()]
    assert any("split!serve" in (row["stack"] or "") for row in rows)


@whole_machine
def test_live_says_when_there_is_no_recording_to_follow(guest):
    assert "so this watches the whole machine" in (guest / "live-alone").read_text()
    assert "so this watches" not in (guest / "output").read_text()

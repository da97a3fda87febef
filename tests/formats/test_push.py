"""push, against a strict stand-in for Pyroscope."""
import base64
import shutil
import socket
import subprocess
import time

import pytest

from format_helpers import write
from perf_writer import MS, PerfData
from pyroscope_stand_in import StandIn

S = 1000 * MS


@pytest.fixture(autouse=True)
def no_proxy(culprit):
    culprit.env["no_proxy"] = "127.0.0.1"


@pytest.fixture
def server():
    with StandIn() as stand_in:
        yield stand_in


def recording(culprit, age_s=60):
    data = PerfData()
    data.comm(10, 10, "web")
    data.comm(11, 11, "web")
    data.comm(20, 20, "db")
    for pid, at in [(10, 0), (11, 5), (20, 10), (10, 25_000)]:
        data.sample(pid, pid, at, period=2 * MS)
    start = time.time_ns() - age_s * S
    data.set_wall_clock(start)
    return data.save(culprit.folder / "perf.data"), start


def test_each_process_name_and_window_is_a_labelled_profile(culprit, server):
    trace, start = recording(culprit)
    culprit("push", trace, "--url", server.url + "/", "--label", "region=eu=west", "--tenant", "team-a")
    assert [(sent.labels["service_name"], sent.start_ns - start, sent.total) for sent in server.profiles] == [
        ("web", 0, 4 * MS), ("db", 0, 2 * MS), ("web", 20 * S, 2 * MS)]
    assert {(profile.labels["__name__"], profile.kind, profile.labels["region"]) for profile in server.profiles} == {
        ("process_cpu", "cpu:nanoseconds:cpu:nanoseconds", "eu=west")}
    assert [(request["X-Scope-OrgID"], request["Authorization"]) for request in server.requests] == [("team-a", None)]


@pytest.mark.unsanitized
@pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")
def test_go_tool_pprof_decodes_what_is_sent(culprit, server):
    culprit("push", recording(culprit)[0], "--url", server.url, "--service", "shop", "--process", "db")
    profile, = server.profiles
    assert (profile.labels["service_name"], profile.labels["process"]) == ("shop", "db")
    sent = write(culprit, "sent", profile.raw)
    assert "of 2ms total" in subprocess.check_output(["go", "tool", "pprof", "-top", sent], text=True)


@pytest.mark.parametrize("count, padding", [(17_000, 0), (1500, 3000)])
def test_a_large_profile_is_split_inside_the_limits(culprit, server, count, padding):
    trace = write(culprit, "large", "".join(f"main;f{index}{'x' * padding} 3\n" for index in range(count)))
    culprit("push", trace, "--url", server.url)
    assert len({profile.start_ns for profile in server.profiles}) == len(server.profiles) > 1
    assert sum(profile.total for profile in server.profiles) == 3 * count


def test_an_old_trace_is_sent_only_when_restamped(culprit, server):
    trace, _ = recording(culprit, age_s=7200)
    assert "--now" in culprit.error("push", trace, "--url", server.url)
    assert server.requests == []
    culprit("push", trace, "--url", server.url, "--now")
    assert len(server.profiles) == 3


def test_a_busy_server_is_tried_again_and_a_refusal_is_not(culprit, server):
    trace, _ = recording(culprit)
    server.failures = [503, 429]
    culprit("push", trace, "--url", server.url, "--timeout", "100s")
    assert (len(server.requests), len(server.profiles)) == (3, 3)
    server.failures = [401]
    assert "answered 401; check" in culprit.error("push", trace, "--url", server.url)
    assert len(server.requests) == 4


def test_a_dead_server_is_a_failure_that_shows_no_password(culprit):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}"
        message = culprit.error("push", recording(culprit)[0], "--url", url, "--timeout", "300ms")
    assert "3 of 3 profiles were not sent" in message and "hunter2" not in message


def test_tls_is_verified_and_carries_credentials(culprit):
    certificate = culprit.folder / "server.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
                    "subjectAltName=IP:127.0.0.1", "-keyout", certificate, "-out", certificate],
                   check=True, capture_output=True)
    with StandIn(certificate) as server:
        push = ["push", recording(culprit)[0], "--url", server.url]
        assert "certificate" in culprit.error(*push, "--timeout", "1ms")
        secret = write(culprit, "secret", "\ufeffkey\r\n")
        culprit(*push, "--ca-file", certificate, "--user", "7", "--secret-file", secret)
        culprit(*push, "--ca-file", certificate, env={"CULPRIT_PUSH_SECRET": "token"})
    assert [request["Authorization"] for request in server.requests] == [
        "Basic " + base64.b64encode(b"7:key").decode(), "Bearer token"]


@pytest.mark.parametrize("options, message", [
    (["--label", "my-label=1"], "cannot name a label"), (["--label", "region"], "region=VALUE"),
    (["--label", "a=1", "--label", "a=2"], "twice"), (["--tenant", "a\r\nb"], "one line"),
    (["--user", "7"], "no secret"),
])
def test_wrong_settings_send_nothing(culprit, server, options, message):
    assert message in culprit.error("push", recording(culprit)[0], "--url", server.url, *options, status=2)
    assert server.requests == []

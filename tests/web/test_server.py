"""What the analyzer's server answers, and what it refuses."""
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

ENDLESS_SQL = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_page_comes_with_a_strict_policy(view, shop):
    analyzer = view(shop)
    for name, media_type in [("", "text/html"), ("app.js", "text/javascript"), ("app.css", "text/css")]:
        response = analyzer.request("GET", analyzer.root + name)
        assert response.status == 200 and response.read()
        assert response.headers["Content-Type"].startswith(media_type)
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert "Access-Control-Allow-Origin" not in response.headers


def test_it_listens_only_on_loopback(view, shop):
    port = view(shop).port
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    listening = [fields[1] for fields in sockets if fields[1].endswith(f":{port:04X}") and fields[3] == "0A"]
    assert listening == [f"0100007F:{port:04X}"]


def test_every_request_needs_the_token(view, shop):
    analyzer = view(shop)
    token = analyzer.root.strip("/")
    assert len(token) == 32 and token != view(shop).root.strip("/")
    near_miss = token[:-1] + ("0" if token[-1] != "0" else "1")
    for root in ["/", f"/{near_miss}/", f"/{token[:-1]}/", f"/{token}0/", f"/x/{token}/", f"/?{token}/"]:
        assert analyzer.request("GET", root).status == 403
        assert analyzer.request("GET", root + "app.js").status == 403
        assert analyzer.request("POST", root + "api/session", "{}").status == 403


def test_only_a_loopback_host_and_its_own_origin_are_served(view, shop):
    analyzer = view(shop)

    def status(**headers):
        return analyzer.request("POST", analyzer.root + "api/session", "{}", **headers).status

    for host in ["localhost:9000", "127.0.0.1:1", "[::1]:8080", "localhost"]:  # as through a tunnel
        assert status(Host=host) == status(Host=host, Origin=f"http://{host}") == 200
    for host in ["example.test", "localhost.example.test", "127.0.0.1.example.test:80", "localhost:80@x", ""]:
        assert status(Host=host) == 403
    for origin in ["http://example.test", "null", "http://127.0.0.1:1", f"https://127.0.0.1:{analyzer.port}"]:
        assert status(Origin=origin) == 403


def test_bad_requests_are_refused_and_the_server_goes_on(view, shop):
    analyzer = view(shop)
    query = analyzer.root + "api/query"
    assert analyzer.request("GET", analyzer.root + "../shop.culprit").status == 404
    assert analyzer.request("POST", analyzer.root + "api/nothing", "{}").status == 404
    assert analyzer.request("PUT", query, "{}").status == 405
    assert [analyzer.request("POST", query, body).status for body in ["", "[]", "{", b"\xff"]] == [400] * 4
    assert analyzer.request("POST", query, " " * (5 << 20)).status == 413
    assert "no report called" in analyzer.call("query", kind="export")["error"]
    assert "must be a string" in analyzer.call("query", kind="top", options={"fold": [1]})["error"]
    assert "did you mean --fold" in analyzer.call("query", kind="top", options={"fodl": "x"})["error"]
    assert analyzer.call("query", kind="top", options={"group": "{"})["option"] == "group"
    assert analyzer.call("session") == {"paths": [str(shop)], "canRecord": False}


@pytest.mark.parametrize("kind, option", [("top", "output"), ("sql", "query-file"), ("table", "view"),
                                          ("table", "save-view"), ("top", "baseline"), ("top", "symbols"),
                                          ("source", "source-root"), ("diff", "before")])
def test_the_page_cannot_name_a_file(view, shop, shop_folder, tmp_path, kind, option):
    other = shutil.copy(shop_folder / "fixed.culprit", tmp_path)
    content = Path(other).read_bytes()
    answer = view(shop).call("query", kind=kind, trace=0, options={option: other})
    assert any(reason in answer["error"] for reason in ["only on the command line", "unknown option", "open traces"])
    assert Path(other).read_bytes() == content


def test_only_the_given_traces_can_be_chosen(view, shop):
    analyzer = view(shop)
    for traces in [{"trace": 1}, {"trace": -1}, {"trace": 0, "baseline": 1}]:
        assert "no such trace" in analyzer.call("query", kind="top", **traces)["error"]


def test_a_query_gives_what_its_command_line_does(view, culprit, shop):
    analyzer = view(shop)
    options = {"table": "cpu", "by": "function", "where": ["process = 'shop'", "time_ms > 5"], "flat": "true"}
    command = shlex.split(analyzer.call("command", kind="table", trace=0, options=options)["text"])
    assert command[:4] == ["culprit", "table", str(shop), "cpu"]
    assert analyzer.rows("table", **options) == culprit.rows(*command[1:])
    download = analyzer.call("download", kind="table", trace=0, options={**options, "format": "csv"})
    assert download["text"] == culprit(*command[1:], "--format", "csv", encoding=None).stdout.decode()


def test_queries_that_come_together_succeed_or_fail_apart(view, shop):
    analyzer = view(shop)
    queries = [{"kind": "top", "trace": 0}, {"kind": "callers", "trace": 0, "options": {"focus": "absent"}}, 7,
               {"kind": "tree", "trace": 0}]
    top, absent, number, tree = analyzer.call("queries", queries=queries)["answers"]
    assert [top, absent, tree] == [analyzer.call("query", **queries[index]) for index in (0, 1, 3)]
    assert top["rows"] and "matches no name" in absent["error"] and number["error"]
    for refused in ([], queries[:1] * 33, "top"):
        assert "1 to 32 queries" in analyzer.call("queries", queries=refused)["error"]


def test_an_integer_that_a_browser_would_round_comes_as_text(view, shop):
    rows = view(shop).rows("sql", query=f"select {2**53} as exact, {2**53 + 1} as large")
    assert rows == [{"exact": 2**53, "large": str(2**53 + 1)}]


def test_so_does_one_among_an_events_fields(view, write_trace):
    kept = {"exact": 2**53, "real": 1e30, "text": f'say "{2**60}" \\', "small": -5}
    trace = write_trace(events=[{"time_ms": 1, "name": "sale", "fields": {**kept, "id": 2**63 - 2, "low": -2**60}}])
    (row,) = view(trace).rows("table", table="events", rows="true")
    assert row["fields"] == {**kept, "id": str(2**63 - 2), "low": str(-2**60)}


def test_each_filter_of_stacks_has_its_own_answer(view, write_costs):
    analyzer = view(write_costs("in", {"a!f": 1, "a!g": 2}))
    for options, name in [({"where": ["function = f"]}, "a!f"), ({"where": ["function = g"]}, "a!g"),
                          ({"search": "!f"}, "a!f"), ({"search": "!g"}, "a!g")]:
        assert [row["name"] for row in analyzer.rows("top", **options) if row["exc"]] == [name]


def test_a_download_is_whole_or_refused(view, shop):
    endless_rows = ENDLESS_SQL.replace("count(*)", "i")
    answer = view(shop).call("download", kind="sql", trace=0, options={"query": endless_rows, "format": "csv"})
    assert "command line" in answer["error"]


def test_a_slow_query_blocks_no_other_and_ends_with_its_connection(view, shop):
    analyzer = view(shop)
    threads = Path(f"/proc/{analyzer.process.pid}/task")
    idle_threads = len(os.listdir(threads))
    slow = analyzer.begin("query", kind="sql", trace=0, options={"query": ENDLESS_SQL})
    assert "progress" in json.loads(slow.readline())
    assert analyzer.rows("top")[0]["name"] == "shop!compile_pattern"
    assert len(os.listdir(threads)) > idle_threads
    slow.close()
    wait_until(lambda: len(os.listdir(threads)) == idle_threads)


def test_ctrl_c_ends_it_during_a_slow_query(view, shop):
    analyzer = view(shop)
    slow = analyzer.begin("query", kind="sql", trace=0, options={"query": ENDLESS_SQL})
    slow.readline()
    assert analyzer.stop() == 0


def test_reloading_finds_symbols_that_came_later(view, build, compile_program, tmp_path):
    program = compile_program("examples/split.c")
    address = re.search(r"(\w+) T main", subprocess.check_output(["nm", program], text=True))[1]
    subprocess.run(["strip", "-o", tmp_path / "app", program], check=True)
    subprocess.run([build / "tests/write_elf_sample", tmp_path / "app.culprit", tmp_path / "app",
                    str(int(address, 16))], check=True)
    (tmp_path / "symbols").mkdir()
    analyzer = view("app.culprit", "--symbols", "symbols")
    assert analyzer.rows("top")[0]["name"] != "app!main"
    shutil.copy(program, tmp_path / "symbols/app")
    assert "error" not in analyzer.call("reload")
    assert analyzer.rows("top")[0]["name"] == "app!main"
    (tmp_path / "app.culprit").unlink()
    assert "app.culprit" in analyzer.call("reload")["error"]
    assert analyzer.rows("top")[0]["name"] == "app!main"


def test_the_browser_is_given_a_private_file_and_not_the_token(view, shop, tmp_path):
    browser, told = tmp_path / "browser", tmp_path / "told"
    browser.write_text(f'#!/bin/sh\necho "$@" > {told}.new && mv {told}.new {told}\n')
    browser.chmod(0o755)
    analyzer = view(shop, opens=True, env={"BROWSER": str(browser)})
    wait_until(told.exists)
    redirect = Path(told.read_text().strip())
    assert analyzer.root.strip("/") not in str(redirect)
    assert redirect.stat().st_mode & 0o777 == 0o600 and analyzer.url in redirect.read_text()
    assert analyzer.stop() == 0 and not redirect.exists()


def test_mistakes_on_the_command_line_get_one_clear_line(culprit, shop):
    assert "missing.culprit" in culprit.error("view", "--no-open", "missing.culprit")
    assert "not both" in culprit.error("view", shop, "--", "true", status=2)
    assert "65535" in culprit.error("view", shop, "--port", "70000", status=2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in culprit.error("view", shop, "--port", taken.getsockname()[1])


def test_an_analyzer_of_traces_cannot_record(view, shop):
    analyzer = view(shop)
    for name in ["start", "stop", "status", "processes"]:
        assert "only shows traces" in analyzer.call(f"recorder/{name}", profiles="cpu", target="command")["error"]


def test_the_recorder_runs_no_command_of_the_page_s(view, tmp_path):
    analyzer = view()
    touch = ["touch", str(tmp_path / "touched")]
    assert "no command" in analyzer.call("recorder/start", profiles="cpu", target="command", command=touch)["error"]
    for profiles in ["cpu -- touch touched", "cpu;touch touched", "", 5]:
        assert "profiles" in analyzer.call("recorder/start", profiles=profiles, target="command")["error"]
    assert "choose a process" in analyzer.call("recorder/start", profiles="cpu", target="process", pid="1 x")["error"]
    assert analyzer.call("recorder/status")["state"] == "idle"


def test_a_recording_that_fails_says_why(view):
    analyzer = view("--", "no-such-program-here")
    analyzer.call("recorder/start", profiles="cpu", target="command")
    wait_until(lambda: analyzer.call("recorder/status")["state"] == "failed")
    assert "no-such-program-here" in analyzer.call("recorder/status")["messages"]
    assert analyzer.call("session")["paths"] == []


def test_warnings_about_a_range_claim_no_more_than_is_known(view, culprit):
    (culprit.folder / "in").write_text(
        '<StackSource><Sample Time="1">a!?</Sample><Sample Time="9">a!f</Sample></StackSource>')
    analyzer = view("in")

    def warnings(**options):
        return " ".join(analyzer.call("query", kind="top", trace=0, options=options)["warnings"])
    assert "that the filters leave out" in warnings(start="5", exclude=["a!f"])
    assert "50% of this view over the whole trace" in warnings(start="5")
    assert "50% of this;" in warnings()

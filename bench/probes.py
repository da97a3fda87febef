"""What --probe adds to a call, beside bpftrace timing the same function with a uprobe and a uretprobe."""
import json
import re
from pathlib import Path
from typing import Iterator

from harness import CULPRIT, ROOT, Figure, Row, at_most, ratio_at_most, run

CALLS = 50_000
RUNS = 9
BPFTRACE = ["unshare", "--mount", "bpftrace"]  # it mounts tracefs, and would leave it so
TIMING_SCRIPT = """
uprobe:PLACE { @began[tid] = nsecs; }
uretprobe:PLACE /@began[tid]/ { @times = hist(nsecs - @began[tid]); delete(@began[tid]); }
"""
KINDS = {"push": "first instruction: push", "other": "first instruction: other", "tight": "push, with no shortcut"}


def call_ns(output: str) -> float:
    return float(re.findall(r"^\d+\.\d$", output, re.MULTILINE)[0])


def bench_probed_call(folder: Path) -> Iterator[Row]:
    program, trace = folder / "probed_loop", folder / "probes.culprit"
    run(["gcc", "-O2", "-g", "-o", program, ROOT / "bench/programs/probed_loop.c"])
    for kind, description in KINDS.items():
        place = f"{program}:{kind}_function"
        ours, peer, missing, errors = [], [], [], []
        for _ in range(RUNS):
            ours.append(call_ns(run([CULPRIT, "record", "-o", trace, "--probe", place, "--", program, kind, CALLS])))
            peer.append(call_ns(run([*BPFTRACE, "-e", TIMING_SCRIPT.replace("PLACE", place),
                                     "-c", f"{program} {kind} {CALLS}"])))
            row = json.loads(run([CULPRIT, "table", trace, "calls", "--format", "json"]))["rows"][0]
            missing.append(CALLS - row["count"])
            errors.append(abs(row["probe_ms"] * 1e6 / row["count"] / ours[-1] - 1) * 100)
        yield ratio_at_most(f"A probed call ({description})", Figure(ours, "ns"),
                            "bpftrace", Figure(peer, "ns"), 1)
        yield at_most("Calls missing", Figure(missing, "calls"), 0)
        yield Row("Error of probe_ms", Figure(errors, "%"))

"""What the heap profiles add to a loop of small allocations."""
from pathlib import Path
from typing import Iterator

from harness import CULPRIT, ROOT, Command, Figure, Row, ratio_at_most, run

SAMPLED_ROUNDS = 50_000_000
EXACT_ROUNDS = 3_000_000
TURNS = 9


def nanoseconds_each(*commands: Command) -> list[Figure]:
    """As the loop timed itself, so waiting for a recorder counts and starting one does not. They take turns."""
    turns = [[float(run(command).split("each ")[1].split()[0]) for command in commands] for _ in range(TURNS)]
    return [Figure(readings, "ns") for readings in zip(*turns)]


def bench_heap(folder: Path) -> Iterator[Row]:
    loop = folder / "loop"
    run(["gcc", "-O2", "-o", loop, ROOT / "bench/programs/allocation_loop.c"])

    def recorded(profile: str, rounds: int) -> Command:
        return [CULPRIT, "record", "--profile", profile, "-o", folder / "heap.culprit", "--", loop, rounds]

    ours, bare = nanoseconds_each(recorded("heap", SAMPLED_ROUNDS), [loop, SAMPLED_ROUNDS])
    yield ratio_at_most("malloc and free under heap", ours, "the bare run", bare, 2)
    ours, peer = nanoseconds_each(recorded("heap-exact", EXACT_ROUNDS),
                                  ["heaptrack", "-o", folder / "peer", loop, EXACT_ROUNDS])
    yield ratio_at_most("malloc and free under heap-exact", ours, "heaptrack", peer, 1)

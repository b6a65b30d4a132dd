"""Every command on inputs of three sizes, each ten times the last, to show what grows too fast."""

import argparse
import importlib
import statistics
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from scenarios import Stage
from timing import ROOT, Cost, empty, ram_folder, servers

SCENARIOS = sorted(path.stem for path in (ROOT / "bench/scenarios").glob("[a-z]*.py"))


def time_scenario(name: str, folder: Path, new_database: Callable[[str], str],
                  options: argparse.Namespace) -> None:
    play = importlib.import_module(f"scenarios.{name}").play
    costs: dict[str, dict[int, list[Cost]]] = defaultdict(lambda: defaultdict(list))
    for scale in options.scales:
        for _ in range(options.rounds):
            empty(folder)
            for label, cost in play(Stage(scale, folder, new_database)):
                costs[label][scale].append(cost)
    for label, by_scale in costs.items():
        times = [statistics.median(cost.cpu_seconds if options.cpu else cost.seconds
                                   for cost in runs) for runs in by_scale.values()]
        cells = [label, *(f"{seconds:.3f}" for seconds in times)]
        if len(times) > 1:
            cells.append(f"{times[-1] / max(times[-2], 0.001):.1f}×")
        peak = max(cost.megabytes for runs in by_scale.values() for cost in runs)
        print(f"| {' | '.join(cells)} | {peak:.0f} |", flush=True)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="bench/run commands", description=__doc__)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10, 100])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cpu", action="store_true",
                        help="the client's CPU time, which other work disturbs less")
    options = parser.parse_args(arguments)
    print(f"| command | seconds at {options.scales} | growth in the last step | peak MB |")
    with ram_folder() as scratch, servers() as new_database:
        for name in options.scenarios:
            time_scenario(name, scratch / "stage", new_database, options)

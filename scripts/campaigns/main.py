"""Runs one campaign with the lyapctl on the PATH, and exits with 1 if it misses its target."""
import argparse
import sys
import tempfile
from pathlib import Path

import endurance
import faults
import machines
import proposals
import random_plants
from runner import Runner

# Each with its default COUNT.
CAMPAIGNS = {
    "machines": (machines.run, 5),
    "plants": (random_plants.run, 200),
    "hostile": (proposals.run_hostile, 3),
    "sound": (proposals.run_sound, 5),
    "faults": (faults.run, 3),
    "endurance": (endurance.run, 24 * 60),
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/campaign", formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="\n".join(f"{name:10} {run.__doc__} ({count})"
                         for name, (run, count) in CAMPAIGNS.items()))
    parser.add_argument("name", choices=CAMPAIGNS)
    parser.add_argument("seed", nargs="?", type=int, default=1)
    parser.add_argument("count", nargs="?", type=int)
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases with such a name")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the cases' files here")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE",
                        help="in place of a default setting")
    parser.add_argument("-j", "--jobs", type=int, help="one a core")
    options = parser.parse_args()
    run, count = CAMPAIGNS[options.name]
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(options.keep or Path(scratch), options.seed, options.count or count,
                        options.only, options.set, options.jobs)
        return 0 if run(runner) else 1


if __name__ == "__main__":
    sys.exit(main())

"""publish.py RESULTS MANUAL: writes the tables of lyap-regions(7) and its picture, from `run`."""
import json
import re
import sys
from pathlib import Path
from typing import Any, Optional

from best_quadratic import best_region
from drone_figure import figure

# The areas of LSNN and of Two-Stage, and how many times LSNN's ours must be.
PUBLISHED: dict[str, tuple[Optional[float], Optional[float], float]] = {
    "pendulum-strong": (254, 576, 1.25),
    "pendulum-weak": (202, 544, 1.25),
    "path-strong": (19.6, 36, 1.25),
    "path-weak": (11.2, 33, 1.25),
    "pvtol": (0.0029, None, 2),
    "planar-quadrotor": (None, 2713, 0),
}
EXAMPLES = ["torque-pendulum", "dc-motor", "hover"]
MOST_SECONDS = 60


def number(value: Optional[float]) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def volume(proof: Any) -> str:
    return number(proof["volume"]) if proof else "no proof"


def published_row(name: str, result: Any) -> list[str]:
    ours, (lsnn, two_stage, _) = result["trained"]["volume"], PUBLISHED[name]
    return [f"`{name}`", volume(result["designed"]), number(ours), f'{result["seconds"]:.2g}',
            number(lsnn), number(lsnn and ours / lsnn), number(two_stage),
            f"{100 * ours / two_stage:.2g} %" if two_stage else ""]


def misses(name: str, result: Any) -> bool:
    lsnn, _, factor = PUBLISHED[name]
    return bool(result["trained"]["volume"] < factor * (lsnn or 0)
                or result["seconds"] > MOST_SECONDS)


def with_rows(page: str, heading: str, rows: list[list[str]]) -> str:
    """Replaces the body of the table whose first column has this heading."""
    body = "".join("| " + " | ".join(row) + " |\n" for row in rows)
    page, count = re.subn(rf"(\n\| {heading} \|.*\n\|-.*\n)(\|.*\n)*",
                          lambda found: str(found[1]) + body, page)
    if count != 1:
        sys.exit(f"lyap-regions(7) needs one table that starts with '{heading}'")
    return page


def main(folder: Path, manual: Path) -> None:
    results = {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
    proof = results["hover"]["trained"]
    alpha, period = proof["settings"]["alpha"], proof["settings"]["period"]
    ages = [(age, best_region(age["share"], alpha, period)) for age in proof["ages"]]
    (manual / "regions.svg").write_text(figure(ages[::2]))

    path = manual / "lyap-regions.7.md"
    page = with_rows(path.read_text(), "Age", [
        [f'{100 * age["share"]:.0f} %', number(age["model"]["area"]), number(best.area),
         f'{age["model"]["area"] / best.area:.2f}', number(age["fixed_lqr"]["area"])]
        for age, best in ages])
    page = with_rows(page, "Example", [
        [f"`{name}`", volume(results[name]["designed"]), volume(results[name]["trained"]),
         f'{results[name]["seconds"]:.2g}'] for name in EXAMPLES])
    page = with_rows(page, "Plant", [published_row(name, results[name]) for name in PUBLISHED])
    path.write_text(page)
    print(f"Wrote {path} and {manual / 'regions.svg'}")
    missed = [name for name in PUBLISHED if misses(name, results[name])]
    if missed:
        sys.exit(f"Missed the target on {', '.join(missed)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

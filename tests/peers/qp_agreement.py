"""Compares the QP solver with DAQP, and the violations that it finds with HiGHS's, on harsh cases.

DAQP has no ranks, so where rows conflict it is given them already relaxed, and is not timed.
"""
import ctypes
import dataclasses
import sys

import daqp
import numpy
from numpy.typing import NDArray
from scipy.optimize import linprog

Array = NDArray[numpy.float64]
MAX_SIZE, RANKS, DRAWS, REPEATS = 32, 5, 20, 5
TOLERANCE = 1e-6
SHAPES = [(1, 4), (2, 12), (8, 36), (7, 126), (30, 36), (30, 96), (32, 400)]
ROW = numpy.dtype([("limit", "f8"), ("rank", "i4"), ("key", "u4")])
LIBRARY = ctypes.CDLL(sys.argv[1])
LIBRARY.qp_timed.restype = ctypes.c_double
LIBRARY.lyap_qp_work_size.restype = ctypes.c_size_t


class Solution(ctypes.Structure):
    _fields_ = [("u", ctypes.c_double * MAX_SIZE), ("violation", ctypes.c_double * RANKS),
                ("iterations", ctypes.c_size_t), ("converged", ctypes.c_bool)]


@dataclasses.dataclass
class Problem:
    """In units of distance, with the box from -1 to 1."""
    target: Array
    normals: Array
    limits: Array
    ranks: NDArray[numpy.int64]
    unit: Array


def draw(random: numpy.random.Generator, kind: str, size: int, rows: int) -> Problem:
    normals = random.normal(size=(rows, size))
    if "parallel" in kind:
        spread = 10 ** random.uniform(-5, -1, (rows, 1))
        normals = normals[random.integers(max(rows // 8, 2), size=rows)] + spread * normals
    if "sparse" in kind:
        kept = random.random((rows, size)) < 1 / size
        kept[range(rows), random.integers(size, size=rows)] = True
        normals = numpy.sign(normals) * kept
    normals /= numpy.linalg.norm(normals, axis=1, keepdims=True)
    room = random.uniform(-0.5, 0.1, rows) if "conflict" in kind else random.uniform(0, 0.1, rows)
    limits = normals @ random.uniform(-0.8, 0.8, size) + room
    lengths = 10 ** random.uniform(-1, 1, rows)
    return Problem(2 * random.normal(size=size), normals * lengths[:, None], limits * lengths,
                   random.integers(RANKS if "ranked" in kind else 1, size=rows),
                   10 ** random.uniform(-2, 2, size))


def ours(problem: Problem, warm: NDArray[numpy.uint64]) -> tuple[Array, Solution, float]:
    """Leaves the active set in `warm`."""
    count, size = problem.normals.shape
    unit = problem.unit
    rows = numpy.array(list(zip(problem.limits, problem.ranks, range(count))), ROW)
    arrays = [problem.target * unit, -unit, unit, unit, problem.normals / unit, rows]
    work = numpy.full(LIBRARY.lyap_qp_work_size(*map(ctypes.c_size_t, (size, count))), numpy.nan)
    qp = (ctypes.c_size_t * 9)(size, *(a.ctypes.data for a in arrays), count, work.ctypes.data)
    solution = Solution()
    seconds = LIBRARY.qp_timed(qp, warm.ctypes, ctypes.byref(solution))
    LIBRARY.lyap_qp_active_set(qp, warm.ctypes)
    return solution.u[:size] / unit, solution, seconds


def theirs(problem: Problem, limits: Array) -> tuple[Array | None, float]:
    count, size = problem.normals.shape
    upper, lower = numpy.r_[numpy.ones(size), limits], numpy.r_[-numpy.ones(size), [-1e30] * count]
    runs = [daqp.solve(numpy.eye(size), -problem.target, problem.normals, upper, lower,
                       numpy.zeros(size + count, ctypes.c_int), primal_tol=1e-10, iter_limit=10000)
            for _ in range(REPEATS)]
    return runs[0][0] if runs[0][2] == 1 else None, min(run[3]["solve_time"] for run in runs)


def least_violation(problem: Problem, limits: Array, rank: int) -> float:
    """With the ranks above held to `limits`."""
    size, kept, own = len(problem.target), problem.ranks <= rank, problem.ranks == rank
    result = linprog(numpy.r_[numpy.zeros(size), 1], numpy.c_[problem.normals, -1.0 * own][kept],
                     numpy.where(own, problem.limits, limits + 1e-11)[kept],
                     bounds=[(-1, 1)] * size + [(0, None)],
                     options={"primal_feasibility_tolerance": 1e-10, "presolve": False})
    return float(result.fun) if result.success else numpy.inf


def error_of(problem: Problem, u: Array, solution: Solution) -> tuple[float, float, bool]:
    """The greatest disagreement, DAQP's time, and whether DAQP found an answer."""
    violation = numpy.array(solution.violation)
    limits = problem.limits + violation[problem.ranks]
    errors = [(problem.normals @ u - limits).max(), 0 if solution.converged else numpy.inf]
    errors += [abs(violation[rank] - least_violation(problem, limits, rank)) / (1 + violation[rank])
               for rank in numpy.flatnonzero(violation)]
    answer, seconds = theirs(problem, limits)
    if answer is not None:
        errors.append(abs(answer - u).max())
    elif not violation.any():
        errors.append(numpy.inf)
    return max(errors), seconds, answer is not None


def compare(kind: str, size: int, rows: int) -> bool:
    random = numpy.random.default_rng([size, rows, len(kind)])
    table = []
    for _ in range(DRAWS):
        problem, warm = draw(random, kind, size, rows), numpy.zeros(size, numpy.uint64)
        u, solution, cold = ours(problem, warm)
        error, rival, answered = error_of(problem, u, solution)
        problem.target += 0.01 * random.normal(size=size)
        u, again, warmed = ours(problem, warm)
        error = max(error, error_of(problem, u, again)[0])
        table.append((cold, warmed, rival, solution.iterations, error, answered))
    cold, warmed, rival = 1e6 * numpy.median(table, axis=0)[:3]
    slowest, _, _, iterations, error, _ = numpy.max(table, axis=0)
    print(f"{kind:24}{size:5}{rows:5}{cold:9.2f}{1e6 * slowest:9.2f}{warmed:9.2f}"
          + (f"{'':9}" if "conflict" in kind else f"{rival:9.2f}")
          + f"{iterations:7.0f}{error:9.0e}{sum(row[5] for row in table):6}/{DRAWS}"
          + ("" if error <= TOLERANCE else "  FAILED"), flush=True)
    return bool(error <= TOLERANCE)


def main() -> int:
    print("Times are in us: medians, but for the worst. DAQP's are cold, without its set-up.")
    print(f"{'':24} size rows     cold    worst     warm     DAQP  iter.    error  by DAQP")
    kinds = ["feasible", "parallel", "sparse", "conflict", "ranked conflict",
             "ranked parallel conflict", "ranked sparse conflict"]
    return not all([compare(kind, *shape) for kind in kinds for shape in SHAPES])


sys.exit(main())

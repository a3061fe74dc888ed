"""The magics that measure code: %time, %timeit and %prun, for a line or for a cell."""

import os
import sys
import time

from . import stdlib
from .caller import Caller
from .escapes import Rewritten

# An option and its value, such as "-n 10" or "-r3", or a flag. "-x + 1" is code.
_OPTION = stdlib.load("re").compile(r"-([nrpl]) *(\d+)(?: +|$)|-(s) +(\w+)(?: +|$)|-([oq])(?: +|$)")


def _options(line: str) -> "tuple[dict[str, str], str]":
    options = {}
    while match := _OPTION.match(line):
        options[match[1] or match[3] or match[5]] = match[2] or match[4]
        line = line[match.end() :]
    return options, line


def _duration(seconds: float) -> str:
    if seconds >= 60:
        return f"{seconds // 60:.0f}min {seconds % 60:.0f}s"
    for unit, size in ("s", 1), ("ms", 1e-3), ("μs", 1e-6):
        if seconds >= size:
            return f"{round(seconds / size, 3):.4g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def time_once(caller: Caller, line: str, body: "str | None" = None) -> object:
    run = caller.compile(line if body is None else body, body is not None)
    usage = stdlib.load("resource").getrusage
    before, start = usage(0), time.perf_counter()
    try:
        return run()
    finally:
        wall, after = time.perf_counter() - start, usage(0)
        user, system = after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime
        times = map(_duration, (user, system, user + system, wall))
        print("CPU times: user {}, sys: {}, total: {}\nWall time: {}".format(*times))


class Timings:
    """What `%timeit -o` gives: seconds for each loop."""

    def __init__(self, all_runs: list[float], loops: int) -> None:
        self.all_runs, self.loops, self.repeat = all_runs, loops, len(all_runs)
        self.timings = [seconds / loops for seconds in all_runs]
        self.best, self.worst = min(self.timings), max(self.timings)
        self.average = sum(self.timings) / self.repeat
        self.stdev = (sum((t - self.average) ** 2 for t in self.timings) / self.repeat) ** 0.5

    def __repr__(self) -> str:
        runs = f"{self.repeat} run" + "s" * (self.repeat != 1)
        loops = f"{self.loops:,} loop" + "s" * (self.loops != 1)
        spread = f"{_duration(self.average)} ± {_duration(self.stdev)}"
        return f"{spread} per loop (mean ± std. dev. of {runs}, {loops} each)"


def time_many(caller: Caller, line: str, body: "str | None" = None) -> "Timings | None":
    options, line = _options(line)
    statement, setup = (line, "") if body is None else (body, line)
    caller.parse(statement, body is not None)  # A syntax error gets its true line.
    timeit = stdlib.load("timeit")
    timer = timeit.Timer(Rewritten(statement).python, setup or "pass", globals=caller.names())
    loops = int(options.get("n", 0)) or timer.autorange()[0]
    timings = Timings(timer.repeat(int(options.get("r", 0)) or 7, loops), loops)
    if "q" not in options:
        print(timings)
    return timings if "o" in options else None


def profile(caller: Caller, line: str, body: "str | None" = None) -> None:
    options, line = _options(line)
    profiler = stdlib.load("cProfile").Profile()
    profiler.runcall(caller.compile(line if body is None else body, body is not None))
    statistics = stdlib.load("pstats").Stats(profiler, stream=sys.stdout)
    for place in [place for place in statistics.stats if os.path.dirname(__file__) in place[0]]:
        del statistics.stats[place]
    limits = [int(options["l"])] if "l" in options else []
    statistics.strip_dirs().sort_stats(options.get("s", "time")).print_stats(*limits)

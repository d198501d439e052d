"""The long run, and the way to look into one history: `python -m tests.properties.run --help`."""

import argparse
import multiprocessing
import os
import sys
import traceback
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from fairlog.events.catalog import typed
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.inputs import JobSubmitted, PodStarted
from fairlog.events.specs import JobSpec
from tests.properties.properties import check_script, read_steps
from tests.properties.scripts import Step, draw_script


def attempt(script):
    """The sort of failure or None, its text, and how often each decision was made."""
    with TemporaryDirectory(prefix="fairlog-history-") as folder:
        try:
            steps = check_script(script, Path(folder))
        except AssertionError as error:
            return "".join(filter(str.isalpha, str(error).split(":")[0])), str(error), Counter()
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            return f"{type(error).__name__} in {place.name}", traceback.format_exc(), Counter()
    return None, "", decisions_made(steps)


def attempt_seed(seed):
    return seed, *attempt(draw_script(seed))


def decisions_made(steps):
    events = [typed(row) for step in steps for row in step.cycle.decisions]
    rules = [f"evicted by {event.rule}" for event in events if hasattr(event, "claimant_id")]
    return Counter([type(event).__name__ for event in events] + rules)


def smaller_scripts(script, place):
    """Without the step, or with less in it."""
    before, (action, arguments), after = script[:place], script[place], script[place + 1 :]
    yield before + after
    if action == "publish":
        for number in reversed(range(1, len(arguments)) if len(arguments) > 2 else ()):
            yield [*before, Step(action, arguments[:number] + arguments[number + 1 :]), *after]


def shrink(script, sort):
    while True:
        start = script
        for place in reversed(range(len(script))):
            script = next((each for each in smaller_scripts(script, place) if attempt(each)[0] == sort), script)
        if script is start:
            return script


def brief(value):
    """Like repr, without the fields that have their defaults."""
    if isinstance(value, JobSubmitted):
        value = value._replace(spec=JobSpec.unpack(value.spec))
    if hasattr(value, "_fields"):
        shown = {k: v for k, v in value._asdict().items() if v != value._field_defaults.get(k, ...) and k != "payload"}
        return f"{type(value).__name__}({', '.join(f'{key}={brief(each)}' for key, each in shown.items())})"
    return f"({', '.join(map(brief, value))})" if isinstance(value, tuple) else str(value)


def tell(script, folder):
    try:
        check_script(script, folder)
    except Exception:
        print("The history, as far as it went:")
    with EmbeddedLog(folder) as log:
        steps = read_steps(log)
    for step in steps:
        print(f"cycle {step.cycle.number} at {(step.cycle.time_ms - steps[0].cycle.time_ms) // 1000} s")
        observed = step.cycle.observed if step.cycle.number > 1 else ()
        for event in map(typed, [*observed, *(row for _, batch in step.inputs for row in batch.events)]):
            if not isinstance(event, PodStarted):
                print(f"  < {brief(event)}")
        for row in step.cycle.decisions:
            print(f"  > {brief(typed(row))}")


def look_into(seed, log):
    script = draw_script(seed)
    if sort := attempt(script)[0]:
        script = shrink(script, sort)
    with TemporaryDirectory(prefix="fairlog-history-") as folder:
        tell(script, log or Path(folder))
    print(attempt(script)[1] or "passed")
    return bool(sort)


def long_run(seeds, workers):
    failures, made = defaultdict(list), Counter()
    # Spawned workers each draw their own PYTHONHASHSEED.
    with multiprocessing.get_context("spawn").Pool(workers) as pool:
        for seed, sort, text, decided in pool.imap(attempt_seed, seeds, chunksize=25):
            made += decided
            if sort:
                failures[sort].append(seed)
                print(f"seed {seed}: {text.splitlines()[-1][:200]}", flush=True)
    print("Decisions in the histories that passed:", ", ".join(f"{n} {name}" for name, n in made.most_common()))
    for sort, failed in failures.items():
        print(f"{len(failed)} failed with {sort}: python -m tests.properties.run --seed {failed[0]}")
    print(f"{len(seeds) - sum(map(len, failures.values()))} of {len(seeds)} histories passed")
    return bool(failures)


def main():
    parser = argparse.ArgumentParser(description="Check random histories.")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--seed", type=int, help="print this one history, shrunk if it fails")
    parser.add_argument("--log", type=Path, help="with --seed, keep the log in this new folder")
    options = parser.parse_args()
    if options.seed is not None:
        return look_into(options.seed, options.log)
    return long_run(range(options.first, options.first + options.count), options.workers)


if __name__ == "__main__":
    sys.exit(main())

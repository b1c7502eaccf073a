"""What a whole `sargam fix` costs: on a project that passes, on one whose suite is slow, and in memory."""

import argparse
import json
import os
import statistics
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench.cases import Case, real_cases
from tests.projects import AGES, SARGAM
from tests.repositories import commit
from worker.sandbox.folders import scratch_folder

_SLOW = "import time, pytest\n@pytest.mark.parametrize('n', range(500))\ndef test_slow(n): time.sleep(3)\n"


def seconds(words: list[str], folder: Path) -> float:
    began = time.monotonic()
    done = subprocess.run(words, cwd=folder, env={**os.environ, "SARGAM_HOME": f"{folder}-home"}, capture_output=True)
    # Pytest's status is 1 where other tests fail in today's environment.
    if done.returncode not in ((0,) if words[0] == SARGAM else (0, 1)):
        raise SystemExit(done.stderr.decode(errors="replace"))
    return time.monotonic() - began


def passing(case: Case, folder: Path, pytest: list[str]) -> str:
    """With the real fix in place. Neither side has bytecode to start from, as in CI."""
    case.check_out(folder)
    (folder / case.path).write_bytes(case.real_fix())
    command = [pytest[0], "-B", *pytest[1:], *case.arguments]
    ours = [SARGAM, "fix", *(f"--target={target}" for target in case.targets), "--", *command]
    plain, own = (statistics.median(seconds(words, folder) for _ in range(3)) for words in (command, ours))
    return f"{case.id}, passing: {own:.2f} s against {plain:.2f} s; the limit is {1.3 * plain + 0.5:.2f} s"


def slow_suite(folder: Path, pytest: list[str], model: str) -> str:
    commit(folder, {**AGES, "test_a_slow.py": _SLOW})
    words = [SARGAM, "fix", "--json", "--model", model, "--target=test_ages.py::test_eighteen", "--", *pytest]
    variables = {**os.environ, "SARGAM_HOME": f"{folder}-home"}
    report = json.loads(subprocess.run(words, cwd=folder, env=variables, capture_output=True).stdout)
    return f"A 25-minute suite: {report['outcome']} in {report['stats']['seconds']:.0f} s"


def memory(case: Case, folder: Path, pytest: list[str], model: str) -> str:
    """Of Sargam, its models and its sandboxes together. A shared page counts once."""
    case.check_out(folder)
    words = [SARGAM, "fix", "--model", model, *(f"--target={each}" for each in case.targets)]
    variables, peak = {**os.environ, "SARGAM_HOME": f"{folder}-home"}, 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([*words, "--", *pytest, *case.arguments], cwd=folder, env=variables, **quiet) as fix:
        while fix.poll() is None:
            held = 0
            for process in (fix, *fix.children(recursive=True)):
                with suppress(psutil.Error):
                    held += process.memory_full_info().pss
            peak = max(peak, held)
            time.sleep(0.2)
    return f"{case.id}, model {model}: at most {peak / 10**6:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    parser.add_argument("--python", type=Path, required=True, help="the interpreter of the cases' environment")
    parser.add_argument("--cases", type=Path, required=True, help="the real cases, as JSON lines")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    options = parser.parse_args()
    cases, pytest = real_cases(options.cases, options.clones), [str(options.python.absolute()), "-m", "pytest"]
    last_of_each = list({case.clone: case for case in cases}.values())
    with scratch_folder() as scratch:
        for case in last_of_each:
            print(passing(case, scratch / case.id, pytest), flush=True)
        print(slow_suite(scratch / "slow", pytest, options.model), flush=True)
        for number, model in enumerate((options.model, "none")):
            print(memory(last_of_each[2], scratch / f"memory-{number}", pytest, model), flush=True)


if __name__ == "__main__":
    main()

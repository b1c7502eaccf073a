"""What one server holds after few repairs, and after many."""

from pathlib import Path

from bench.soak.installation import Installation
from tests.bot.jobs.shop import LOG

_AT_ONCE = 5


def wear(site: Installation, repairs: int) -> dict[str, object]:
    shop, samples = site.shop(), []
    for done in range(_AT_ONCE, repairs + 1, _AT_ONCE):
        pulls = [site.red_pull(shop) for _ in range(min(_AT_ONCE, repairs))]
        for pull in pulls:
            pull.fail_actions({"test": LOG})
        site.settle()
        for pull in pulls:
            assert len(pull.reviews) == 1, pull.html_url
            pull.close()
        site.settle()
        samples.append({"repairs": done, **_held(site)})
    # Caches and connection pools take a while to fill.
    early, late = samples[len(samples) // 5], samples[-1]
    assert late["processes"] == early["processes"] and late["other kB"] == early["other kB"], (early, late)
    assert late["open files"] <= early["open files"] + 20 and late["threads"] <= early["threads"] + 8, (early, late)
    assert late["memory MB"] <= early["memory MB"] * 1.15, (early, late)
    return {name: [early[name], samples[len(samples) * 3 // 5][name], late[name]] for name in late}


def _held(site: Installation) -> dict[str, int]:
    processes, home = site.front.processes(), site.front.home
    # The write-ahead log is reused, and the database and the mirror hold each run's record for as long as is set.
    database, mirrors = _size(home, "sargam.db*"), _size(home, "repositories/**/*")
    return {
        "memory MB": sum(process.memory_info().rss for process in processes) >> 20,
        "open files": sum(process.num_fds() for process in processes),
        "threads": sum(process.num_threads() for process in processes),
        "processes": len(processes),
        "database kB": _size(home, "sargam.db") >> 10,
        "mirror kB": mirrors >> 10,
        "other kB": (_size(home, "**/*") - database - mirrors) >> 10,
    }


def _size(folder: Path, pattern: str) -> int:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file())

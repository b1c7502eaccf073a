"""`sargam action`, which `action.yml` runs."""

from index.errors import SargamError
lazy from bot.action import posting, repairing
lazy from bot.action.job import Job
lazy from bot.cli.report import status_line
lazy from bot.github.api import GitHubError


def action(mode: str) -> None:
    """Be one step of a GitHub Actions job."""
    if mode not in ("repair", "post", "learn"):
        raise SargamError(f"the input `mode` is repair, post or learn, and not {mode!r}")
    job = Job()
    try:
        if mode == "post":
            return posting.post_artifacts(job)
        if mode == "learn":
            return repairing.learn(job)
        with status_line() as progress:
            artifact = repairing.repair(job, progress)
        if job.inputs.post:
            posting.post(job, [lambda: artifact] if artifact else [])
    except GitHubError as error:
        if error.status != 403:
            raise
        raise SargamError(f"{error}; give this job the `permissions` that it has in examples/workflows") from None

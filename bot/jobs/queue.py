"""Three DBOS queues, so that a command never waits behind a repair, nor a repair behind a backfill.

Each is partitioned by repository. DBOS runs one task of a partition at a time and picks among partitions at random,
so a busy repository cannot starve the rest.
"""

import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from dbos import DBOSClient, EnqueueOptions

from bot.jobs.settings import ServiceSettings
from bot.jobs.tasks import Backfill, Commented, Forget, Learn, Repair, RepositoryTask, Task

APPLICATION = "sargam"
VERSION = "1"
"""DBOS resumes only work of its own version. Raise this when a task's fields or steps change."""
WORKFLOW = "perform"
EVENTS, REPAIRS, LEARNING = "events", "repairs", "learning"
PER_WORKER = {EVENTS: 4, REPAIRS: 1, LEARNING: 1}
FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


@dataclass(frozen=True)
class Job:
    task: Task
    queue: str
    running: bool
    since: float

    @property
    def kind(self) -> str:
        return type(self.task).__name__


class Queue:
    def __init__(self, settings: ServiceSettings) -> None:
        self._lanes = settings.lanes
        self._client = DBOSClient(
            system_database_url=settings.database_url,
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def declare(self) -> None:
        for name, limit in PER_WORKER.items():
            self._client.register_queue(
                name, worker_concurrency=limit, partition_concurrency=1, polling_interval_sec=0.2
            )

    def put(self, task: Task) -> None:
        """A repair or backfill that is already waiting or running is not queued again. One that has ended is, and its
        own records then tell it what is left to do: that is how a redelivery reruns failed work and nothing else.
        """
        owner = str(task.repository) if isinstance(task, RepositoryTask) else f"installation-{task.installation}"
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            # DBOS breaks ties in its coarser clock by id, and tasks should run in the order in which they came.
            "workflow_id": f"{owner}:{time.time_ns()}:{uuid.uuid4().hex}",
            "app_version": VERSION,
            "queue_name": LEARNING if isinstance(task, Backfill | Learn | Forget) else EVENTS,
            "queue_partition_key": owner,
        }
        if isinstance(task, Repair):
            options["queue_name"] = REPAIRS
            # A pull request keeps to one lane, so its runs take turns.
            options["queue_partition_key"] = f"{owner}:{task.number % self._lanes}"
            options["priority"] = 1 if isinstance(task.cause, Commented) else 2
        if isinstance(task, Repair | Backfill):
            options["deduplication_id"] = repr(task)
            options["duplication_policy"] = "return-existing"
        self._client.enqueue(options, task)

    def unfinished(self) -> int:
        return len(self._client.list_queued_workflows(load_input=False))

    def jobs(self) -> list[Job]:
        """Those that wait or run, oldest first."""
        return [
            Job(each.input["args"][0], each.queue_name or "", each.status == "PENDING", (each.created_at or 0) / 1000)
            for each in self._client.list_queued_workflows(load_output=False)
            if each.input
        ]

    def erase_finished(self, repository: int | None = None, older_than: timedelta = timedelta()) -> None:
        finished = self._client.list_workflows(
            status=FINISHED,
            workflow_id_prefix=None if repository is None else f"{repository}:",
            end_time=(datetime.now(UTC) - older_than).isoformat(),
            load_input=False,
            load_output=False,
        )
        for start in range(0, len(finished), 500):
            self._client.delete_workflows([each.workflow_id for each in finished[start : start + 500]])

    def close(self) -> None:
        self._client.destroy()

"""One run: set up, repair what CI tested, carry the fix over to the head, and record the result."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy.exc import OperationalError

from bot.github.api import GitHubError
from bot.jobs import feedback
from bot.jobs.details import Stopwatch, details_of
from bot.jobs.plans import Plan
from bot.jobs.publishing import show_check
from bot.jobs.service import PullContext, ShuttingDown
from bot.repairs.carrying import fix_at_head
from bot.repairs.targeted import repair_named
from bot.reviews import wording
from bot.reviews.edits import fingerprint
from bot.reviews.markdown import block, paragraphs
from bot.store.modes import Mode
from bot.store.tables import Offer, OfferedFile, Outcome, Run
from index.errors import SargamError
from index.git import GitError
from worker.contract.report import Fix, Report
from worker.contract.request import Cancelled, Request
from worker.sandbox.bubblewrap import SYSTEM_PATH
from worker.setup.environment import Head, prepare
from worker.setup.locking import open_proxy

PROGRESS_SECONDS = 10
POLL_SECONDS = 0.3

log = logging.getLogger(__name__)


class Attempt:
    def __init__(self, context: PullContext, run: Run, plan: Plan, commanded: bool) -> None:
        self.context, self.run, self.plan, self.commanded = context, run, plan, commanded
        self._watch = Stopwatch("Setting up")
        self._details: dict[str, Any] = {}
        self._polled = 0.0
        self._ended = False

    def make(self) -> None:
        context, run, service = self.context, self.run, self.context.service
        began = time.monotonic()
        try:
            with (
                self._showing_progress(),
                context.mirror.checkout(self.plan.commit, service.checkouts) as checkout,
            ):
                outcome, summary = self._repair(checkout)
        except Cancelled:
            if service.shutting_down.is_set():
                raise ShuttingDown from None
            outcome, summary = Outcome.STOPPED, ""
        except GitError, GitHubError:
            raise
        except SargamError as error:
            outcome, summary = Outcome.SET_UP, block(str(error))
        finally:
            context.ledger.change(
                run, seconds=time.monotonic() - began, details=self._details | {"steps": self._watch.steps()}
            )
        context.ledger.end_runs(outcome, Run.id == run.id, summary=summary)
        log.info("%s in %.1f s", outcome, run.seconds)

    def _repair(self, checkout: Path) -> tuple[Outcome, str]:
        context, plan, service = self.context, self.plan, self.context.service
        request = Request(
            project=plan.project,
            checks=plan.checks,
            base=plan.base,
            at=plan.at,
            message=plan.message,
            targets=plan.targets,
            budget=plan.budget,
            repair_inherited=False,
            progress=self._watch.note,
            cancelled=self._cancelled,
        )
        with self._environment(checkout, request) as request:
            history = feedback.WeightedHistory(context.history(), context.ledger.verdicts(context.installation))
            request, report = repair_named(checkout, request, history, service.models)
            report = replace(report, notes=(*report.notes, *plan.left_alone))
            self._details = details_of(report, checkout)
            context.ledger.change(self.run, tests=sorted({*plan.subjects, *report.failing, *report.flaky}))
            if not report.fixes:
                return wording.without_fix(report, plan.targets)
            return self._offer(checkout, request, report, history)

    @contextmanager
    def _environment(self, checkout: Path, request: Request) -> Iterator[Request]:
        context, service = self.context, self.context.service
        if ready := service.settings.environment:
            yield replace(request, variables={"PATH": f"{ready.absolute() / 'bin'}:{SYSTEM_PATH}"})
            return
        head = (Head.APPROVED_FORK if self.commanded else Head.FORK) if context.pull.from_fork else Head.OWN
        cache = service.folder(context.repository.id) / "environments"
        with prepare(checkout, request, cache, service.registries, head) as environment:
            registries = service.registries if head is Head.OWN else service.registries.without_credentials()
            proxy = None if head is Head.FORK else partial(open_proxy, registries)
            yield replace(environment.applied_to(request), proxy=proxy)

    def _offer(
        self, checkout: Path, request: Request, report: Report, history: feedback.WeightedHistory
    ) -> tuple[Outcome, str]:
        ledger, mirror, remarks = self.context.ledger, self.context.mirror, []
        self._watch.note("Carrying the fix to the head")
        for fix in report.fixes:
            if not history.trusts(fix):
                remark = "A fix passed, but is not offered: fixes of its kind have often been rejected here."
            elif (changes := fix_at_head(mirror, checkout, request, fix, self.plan.commit, self.run.head)) is None:
                remark = wording.NOT_CARRIED
            elif (rejected := ledger.was_rejected(fingerprint(changes))) and not self.commanded:
                remark = "Sargam found a fix that was rejected before, and offers it again only for `/sargam fix`."
            else:
                description = wording.describe(fix, report, self.context.service.settings.github_url)
                ledger.add(
                    Offer(
                        repository=self.run.repository,
                        number=self.run.number,
                        run=self.run.id,
                        head=self.run.head,
                        fingerprint=fingerprint(changes),
                        kind=feedback.kind_of(fix),
                        description=description,
                        unasked=not rejected and self._commits_unasked(fix),
                        files=[OfferedFile(**asdict(each)) for each in changes],
                    )
                )
                return Outcome.FIXED, wording.with_fix(changes, description, report)
            remarks.append(remark)
        return Outcome.NO_FIX, paragraphs(*dict.fromkeys(remarks), wording.findings(report))

    def _commits_unasked(self, fix: Fix) -> bool:
        return fix.origin.stage == "tool" and self.context.repository_settings().commit_tool_fixes

    def _cancelled(self) -> bool:
        if time.monotonic() > self._polled + POLL_SECONDS:
            self._polled = time.monotonic()
            off = self.context.service.policy(self.context.repository.name).mode == Mode.OFF
            self._ended = off or not self.context.ledger.runs(id=self.run.id, outcome=Outcome.RUNNING)
        return self._ended or self.context.service.shutting_down.is_set()

    @contextmanager
    def _showing_progress(self) -> Iterator[None]:
        """From a thread, so that a slow GitHub costs the repair none of its budget."""
        done = threading.Event()

        def show() -> None:
            while not done.is_set():
                with suppress(GitHubError, OperationalError):
                    show_check(self.context, self.run.head, self._watch.doing)
                done.wait(PROGRESS_SECONDS)

        thread = threading.Thread(target=show, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

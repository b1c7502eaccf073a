"""One run: set up, repair what CI tested, carry the fix over to the head, and record the result."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from bot.github.api import GitHubError
from bot.github.mirror import Checkout
from bot.jobs import feedback
from bot.jobs.carrying import carry_to_head
from bot.jobs.plans import Plan
from bot.jobs.publishing import show_check
from bot.jobs.service import Leaving, PullDesk
from bot.reviews import wording
from bot.reviews.edits import fingerprint
from bot.reviews.markdown import block
from bot.store.modes import Mode
from bot.store.tables import Offer, OfferedFile, Outcome, Run
from index.errors import SargamError
from index.git import GitError
from worker.models.weights import own_folder
from worker.repair import confirm, repair
from worker.report import Change, Fix, Report
from worker.request import Cancelled, Request, UnknownTest
from worker.sandbox.bubblewrap import SYSTEM_PATH
from worker.setup.environment import Head, prepare

PROGRESS_SECONDS = 10
POLL_SECONDS = 0.3


class Attempt:
    def __init__(self, desk: PullDesk, run: Run, plan: Plan, commanded: bool) -> None:
        self.desk, self.run, self.plan, self.commanded = desk, run, plan, commanded
        self._doing = "Setting up"
        self._polled = 0.0
        self._ended = False

    def make(self) -> None:
        desk, run, service = self.desk, self.run, self.desk.service
        began = time.monotonic()
        try:
            with (
                self._showing_progress(),
                desk.mirror.checkout(self.plan.commit, service.scratch(service.worker)) as checkout,
            ):
                outcome, summary = self._repair(checkout)
        except Cancelled:
            if service.leaving.is_set():
                raise Leaving from None
            outcome, summary = Outcome.STOPPED, ""
        except (GitError, GitHubError):
            raise
        except SargamError as error:
            outcome, summary = Outcome.SET_UP, block(str(error))
        finally:
            desk.ledger.change(run, seconds=time.monotonic() - began)
        desk.ledger.end_runs(outcome, Run.id == run.id, summary=summary)

    def _repair(self, checkout: Checkout) -> tuple[Outcome, str]:
        desk, plan, service = self.desk, self.plan, self.desk.service
        request = Request(
            project=plan.project,
            base=plan.base,
            at=plan.at,
            message=plan.message,
            targets=plan.targets,
            budget=plan.budget,
            weights=own_folder(service.corpus, service.settings.home, desk.repository.name, desk.installation),
            repair_inherited=False,
            progress=lambda doing: setattr(self, "_doing", doing),
            cancelled=self._cancelled,
        )
        with self._environment(checkout, request) as request:
            taste = feedback.Taste(desk.history(), desk.ledger.verdicts(desk.installation))
            try:
                report = repair(checkout.root, request, taste, service.models)
            except UnknownTest:
                # CI ran a test that our command does not collect, so we go by what fails here.
                request = replace(request, targets=())
                report = repair(checkout.root, request, taste, service.models)
            desk.ledger.change(self.run, tests=sorted({*plan.targets, *report.failing, *report.flaky}))
            if not report.fixes:
                return self._without_fix(report)
            return self._offer(checkout, request, report, taste)

    @contextmanager
    def _environment(self, checkout: Checkout, request: Request) -> Iterator[Request]:
        desk, service = self.desk, self.desk.service
        if ready := service.settings.environment:
            yield replace(request, variables={"PATH": f"{ready.absolute() / 'bin'}:{SYSTEM_PATH}"})
            return
        head = (Head.APPROVED_FORK if self.commanded else Head.FORK) if desk.pull.from_fork else Head.OWN
        cache = service.folder(desk.repository.id) / "environments"
        with prepare(checkout.root, request, cache, service.registries, head) as environment:
            yield environment.applied_to(request)

    def _without_fix(self, report: Report) -> tuple[Outcome, str]:
        findings = wording.findings(report)
        if report.outcome == "passing":
            return Outcome.NOT_REPRODUCED, wording.paragraphs(wording.not_reproduced(self.plan.targets), findings)
        if report.failing_on_base and set(report.failing) <= set(report.failing_on_base):
            return Outcome.INHERITED, findings
        return {"flaky": Outcome.FLAKY, "error": Outcome.SET_UP}.get(report.outcome, Outcome.NO_FIX), findings

    def _offer(
        self, checkout: Checkout, request: Request, report: Report, taste: feedback.Taste
    ) -> tuple[Outcome, str]:
        ledger, remarks = self.desk.ledger, []
        for fix in report.fixes:
            if not taste.trusts(fix):
                remark = "A fix passed, but is not offered: fixes of its kind have often been rejected here."
            elif (changes := self._at_head(checkout, request, fix)) is None:
                remark = "A fix passed on the merge, but does not carry over to this branch. Merge the base branch in."
            elif ledger.was_rejected(fingerprint(changes)):
                remark = "Sargam found a fix that was rejected before, and does not offer it again."
            else:
                description = wording.describe(fix, report, self.desk.service.settings.github_url)
                ledger.add(
                    Offer(
                        repository=self.run.repository,
                        number=self.run.number,
                        run=self.run.id,
                        head=self.run.head,
                        fingerprint=fingerprint(changes),
                        kind=feedback.kind_of(fix),
                        description=description,
                        files=[OfferedFile(path=each.path, before=each.before, after=each.after) for each in changes],
                    )
                )
                rest = wording.findings(replace(report, failing=(), sites=()))
                return Outcome.FIXED, wording.paragraphs(wording.diff(changes), description, rest)
            remarks.append(remark)
        return Outcome.NO_FIX, wording.paragraphs(*dict.fromkeys(remarks), wording.findings(report))

    def _at_head(self, checkout: Checkout, request: Request, fix: Fix) -> Sequence[Change] | None:
        def passes(changes: list[Change]) -> bool:
            return confirm(checkout.root, request, list(map(checkout.as_checked_out, changes)))

        fixed = {change.path: checkout.as_committed(change.path, change.after) for change in fix.changes}
        return carry_to_head(self.desk.mirror, fixed, self.plan.commit, self.run.head, self.plan.base, passes)

    def _cancelled(self) -> bool:
        if time.monotonic() > self._polled + POLL_SECONDS:
            self._polled = time.monotonic()
            off = self.desk.service.policy(self.desk.repository.name).mode == Mode.OFF
            self._ended = off or not self.desk.ledger.runs(id=self.run.id, outcome=Outcome.RUNNING)
        return self._ended or self.desk.service.leaving.is_set()

    @contextmanager
    def _showing_progress(self) -> Iterator[None]:
        """From a thread, so that a slow GitHub costs the repair none of its budget."""
        done = threading.Event()

        def show() -> None:
            while not done.is_set():
                with suppress(GitHubError):
                    show_check(self.desk, self.run.head, self._doing)
                done.wait(PROGRESS_SECONDS)

        thread = threading.Thread(target=show, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

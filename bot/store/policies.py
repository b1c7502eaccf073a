"""The operator's controls. They are read for every job, so a change needs no restart."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.store.modes import Mode
from bot.store.tables import Control

DEFAULT = "*"


@dataclass(frozen=True)
class Policy:
    mode: str = Mode.AUTO
    run_seconds: int = 300
    daily_seconds: int = 7200
    drafts: bool = False
    strangers: bool = False
    """These two say whether drafts, and forks of people without write access, are repaired unasked."""

    @property
    def unasked(self) -> bool:
        """Whether a repair can start without a command."""
        return self.mode in (Mode.SHADOW, Mode.AUTO)

    @property
    def posts(self) -> bool:
        return self.mode in (Mode.ON_COMMAND, Mode.AUTO)


def policy_of(session: Session, name: str) -> Policy:
    policy = Policy()
    for control in filter(None, (session.get(Control, DEFAULT), session.get(Control, name.lower()))):
        chosen = {field.name: getattr(control, field.name) for field in fields(Policy)}
        policy = replace(policy, **{key: value for key, value in chosen.items() if value is not None})
    return policy


def set_policy(session: Session, name: str, choices: Mapping[str, object], everywhere: bool = False) -> None:
    """With `everywhere`, no repository keeps a choice of its own on these points."""
    for key, value in choices.items():
        for other in session.scalars(select(Control)) if everywhere else ():
            setattr(other, key, None)
        control = session.get(Control, name.lower()) or Control(name=name.lower())
        setattr(control, key, value)
        session.add(control)


def carry_over(session: Session, old_name: str, new_name: str) -> None:
    """A repository that was turned off stays off under its new name."""
    if (control := session.get(Control, old_name.lower())) and not session.get(Control, new_name.lower()):
        control.name = new_name.lower()

"""Who is signed in to the dashboard. A browser holds a random secret, and the database its hash."""

import hashlib
import secrets
import time

from sqlalchemy import delete
from sqlalchemy.orm import Session

from bot.store.tables import Visit

LINK_SECONDS = 600
OPERATOR = "operator"


def admit(session: Session, login: str, repositories: list[int] | None, seconds: float, kind: str = "cookie") -> str:
    session.execute(delete(Visit).where(Visit.expires < time.time()))
    secret = secrets.token_urlsafe()
    session.add(Visit(key=_key(kind, secret), login=login, repositories=repositories, expires=time.time() + seconds))
    return secret


def issue_link(session: Session) -> str:
    """The secret of a link that signs the operator in, once."""
    return admit(session, OPERATOR, None, LINK_SECONDS, "link")


def visit_of(session: Session, secret: str) -> Visit | None:
    visit = session.get(Visit, _key("cookie", secret))
    return visit if visit and visit.expires > time.time() else None


def end(session: Session, secret: str, kind: str = "cookie") -> bool:
    """Whether the secret was still good."""
    good = delete(Visit).where(Visit.key == _key(kind, secret), Visit.expires > time.time())
    return session.scalar(good.returning(Visit.key)) is not None


def _key(kind: str, secret: str) -> str:
    return hashlib.sha256(f"{kind}:{secret}".encode(errors="replace")).hexdigest()

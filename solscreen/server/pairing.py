"""Pairing a browser: a short code, used once, is swapped for a long secret."""

import re
import secrets
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select, update

from solscreen.server.credentials import Credentials
from solscreen_db.browser_tables import Browser, PairingCode
from solscreen_db.store import Store
from solscreen_db.tables import now

CODE_MINUTES = 10
IDLE_DAYS = 30

_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LOOKALIKES = str.maketrans("OIL", "011")
_SEEN_EVERY = timedelta(minutes=10)


def read_code(typed: str) -> str | None:
    """In its usual form, or None if it cannot be a code."""
    letters = re.sub(r"[\s-]", "", typed).upper().translate(_LOOKALIKES)
    return f"{letters[:4]}-{letters[4:]}" if re.fullmatch(f"[{_LETTERS}]{{8}}", letters) else None


def _is_fresh() -> ColumnElement[bool]:
    """Setting the clock back must not lengthen a code's life."""
    return PairingCode.expires_at.between(now(), now() + timedelta(minutes=CODE_MINUTES + 1))


@dataclass(frozen=True)
class Pairings:
    store: Store
    credentials: Credentials

    def new_code(self) -> str:
        code = "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(2))
        expires_at = now() + timedelta(minutes=CODE_MINUTES)
        with self.store.session() as session:
            session.execute(delete(PairingCode).where(~_is_fresh()))
            session.add(PairingCode(digest=self.credentials.digest(code), expires_at=expires_at))
        return code

    def is_open(self, code: str) -> bool:
        query = select(PairingCode).filter_by(digest=self.credentials.digest(code))
        with self.store.session() as session:
            return session.scalar(query.where(_is_fresh())) is not None

    def pair(self, code: str, name: str) -> str | None:
        """The browser's secret. Of two that send one code at once, only one gets it."""
        use = delete(PairingCode).where(
            PairingCode.digest == self.credentials.digest(code), _is_fresh()
        )
        secret = secrets.token_urlsafe()
        with self.store.session() as session:
            if session.scalar(use.returning(PairingCode.digest)) is None:
                return None
            digest = self.credentials.digest(secret)
            session.add(Browser(id=secrets.token_hex(4), digest=digest, name=name))
        return secret

    def browser_with(self, secret: str) -> str | None:
        """Its id. This counts as using it."""
        query = select(Browser).filter_by(digest=self.credentials.digest(secret))
        with self.store.session() as session:
            browser = session.scalar(query.where(Browser.seen_at > now() - timedelta(IDLE_DAYS)))
            if browser and abs(now() - browser.seen_at) > _SEEN_EVERY:
                browser.seen_at = now()
        return browser.id if browser else None

    def browsers(self) -> list[Browser]:
        in_use = select(Browser).where(Browser.seen_at > now() - timedelta(IDLE_DAYS))
        with self.store.session() as session:
            return list(session.scalars(in_use.order_by(Browser.paired_at.desc())))

    def is_paired(self, browser_id: str) -> bool:
        with self.store.session() as session:
            return session.get(Browser, browser_id) is not None

    def rename(self, browser_id: str, name: str) -> None:
        with self.store.session() as session:
            session.execute(update(Browser).filter_by(id=browser_id).values(name=name))

    def unpair(self, browser_id: str | None) -> int:
        """Without an id, all. Open codes go too, since that browser may have made one."""
        chosen = delete(Browser) if browser_id is None else delete(Browser).filter_by(id=browser_id)
        with self.store.session() as session:
            count = len(session.scalars(chosen.returning(Browser.id)).all())
            if count or browser_id is None:
                session.execute(delete(PairingCode))
        return count

"""Pairing a browser: a short code, used once, is swapped for a long secret."""

import re
import secrets
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, select

from solscreen_db.browser_tables import Browser, PairingCode
from solscreen_db.store import Store
from solscreen_db.tables import now
from solscreen_flows.serving.credentials import Credentials

CODE_MINUTES = 10
IDLE_DAYS = 30

_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LOOKALIKES = str.maketrans("OIL", "011")
_SEEN_EVERY = timedelta(minutes=10)


def read_code(typed: str) -> str | None:
    """In its usual form, or None if it cannot be a code."""
    letters = re.sub(r"[\s-]", "", typed).upper().translate(_LOOKALIKES)
    return f"{letters[:4]}-{letters[4:]}" if re.fullmatch(f"[{_LETTERS}]{{8}}", letters) else None


@dataclass(frozen=True)
class Pairings:
    store: Store
    credentials: Credentials

    def new_code(self) -> str:
        code = "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(2))
        expires_at = now() + timedelta(minutes=CODE_MINUTES)
        with self.store.session() as session:
            session.execute(delete(PairingCode).where(PairingCode.expires_at < now()))
            session.add(PairingCode(digest=self.credentials.digest(code), expires_at=expires_at))
        return code

    def is_open(self, code: str) -> bool:
        with self.store.session() as session:
            row = session.get(PairingCode, self.credentials.digest(code))
        return row is not None and row.expires_at > now()

    def pair(self, code: str, name: str) -> str | None:
        """The browser's secret. Of two that send one code at once, only one gets it."""
        use = delete(PairingCode).where(
            PairingCode.digest == self.credentials.digest(code), PairingCode.expires_at > now()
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
            if browser and now() - browser.seen_at > _SEEN_EVERY:
                browser.seen_at = now()
        return browser.id if browser else None

    def browsers(self) -> list[Browser]:
        in_use = select(Browser).where(Browser.seen_at > now() - timedelta(IDLE_DAYS))
        with self.store.session() as session:
            return list(session.scalars(in_use.order_by(Browser.paired_at.desc())))

    def unpair(self, browser_id: str | None) -> int:
        """Without an id, all. Open codes go too, since that browser may have made one."""
        chosen = delete(Browser) if browser_id is None else delete(Browser).filter_by(id=browser_id)
        with self.store.session() as session:
            count = len(session.scalars(chosen.returning(Browser.id)).all())
            if count or browser_id is None:
                session.execute(delete(PairingCode))
        return count

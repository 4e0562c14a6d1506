"""The token, and the other secrets, which all follow from it."""

import base64
import hashlib
import hmac
import re
import secrets
from dataclasses import dataclass, field

from solscreen.errors import BadInput
from solscreen.files import write_privately
from solscreen.home import Home
from solscreen_db.locks import Locks


@dataclass(frozen=True)
class Credentials:
    token: str = field(repr=False)

    @property
    def prefect_password(self) -> str:
        return f"solscreen:{self._derive('prefect').hex()[:32]}"

    @property
    def madsci_secret(self) -> str:
        return self._derive("madsci").hex()[:32]

    @property
    def preview_key(self) -> str:
        return self._derive("preview").hex()

    @property
    def webhook_key(self) -> bytes:
        return self._derive("webhook")

    @property
    def webhook_secret(self) -> str:
        """The key as Standard Webhooks libraries take it."""
        return f"whsec_{base64.b64encode(self.webhook_key).decode()}"

    @property
    def cookie_name(self) -> str:
        """Browsers share cookies between ports, so two servers on one computer need two names."""
        return f"solscreen_{self._derive('cookie').hex()[:8]}"

    def digest(self, secret: str) -> str:
        """How a browser's secret is stored. A new token therefore unpairs them all."""
        return hmac.digest(self._derive("pairing"), secret.encode(), hashlib.sha256).hex()

    def _derive(self, purpose: str) -> bytes:
        return hmac.digest(self.token.encode(), purpose.encode(), hashlib.sha256)


def load_credentials(home: Home) -> Credentials:
    """From `SOLSCREEN_TOKEN`, or else from a file that is made on first use."""
    token, origin = home.token, "SOLSCREEN_TOKEN"
    if token is None:
        file = home.home / "token"
        with Locks(home.locks).acquire("token", busy="Another process is making the token."):
            if not file.exists():
                write_privately(file, secrets.token_urlsafe())
        token, origin = file.read_text("utf-8-sig", errors="replace"), str(file)
    if not re.fullmatch(r"[!-~]+", token := token.strip()):
        raise BadInput(f"{origin} must hold one word of ASCII letters, digits and punctuation.")
    return Credentials(token)

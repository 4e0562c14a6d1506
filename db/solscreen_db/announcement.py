"""What `serve` tells the processes that share its database."""

import hashlib
import hmac
import secrets

from solscreen.errors import SolscreenError
from solscreen.files import write_atomically
from solscreen_db.serving_tables import Server
from solscreen_db.store import Store

_MARK = ".solscreen"


def announce(store: Store, url: str, preview_key: str, work_pool: str) -> None:
    mark = secrets.token_hex(8)
    write_atomically(store.home.images / _MARK, mark.encode())
    with store.session() as session:
        session.merge(
            Server(id=1, url=url, preview_key=preview_key, work_pool=work_pool, images_mark=mark)
        )


def announced(store: Store) -> Server | None:
    with store.session() as session:
        return session.get(Server, 1)


def check_image_folder(store: Store, server: Server) -> None:
    mark = store.home.images / _MARK
    if not mark.is_file() or mark.read_text() != server.images_mark:
        raise SolscreenError(
            f"{store.home.images} is not the server's image folder, so the server could not show "
            "this computer's photographs. Point SOLSCREEN_IMAGES_DIR at the same share on both."
        )


def preview_signature(key: str, sha256: str) -> str:
    return hmac.new(key.encode(), sha256.encode(), hashlib.sha256).hexdigest()[:32]


def preview_path(key: str, sha256: str) -> str:
    """An address that shows one photograph without the token."""
    return f"/v1/images/{sha256}/preview?signature={preview_signature(key, sha256)}"

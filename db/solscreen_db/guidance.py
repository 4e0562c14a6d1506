"""What passes between a run and the browsers that lead its chemist."""

from sqlalchemy import select

from solscreen_db import frames
from solscreen_db.browser_tables import Activity, Upload
from solscreen_db.store import Store, insert_if_new
from solscreen_db.tables import Dose, Image, Prompt, now


def note_activity(store: Store, run_id: str, text: str, seconds: float | None) -> None:
    with store.session() as session:
        session.merge(Activity(run_id=run_id, text=text, seconds=seconds, began_at=now()))


def activity_of(store: Store, run_id: str) -> Activity | None:
    with store.session() as session:
        return session.get(Activity, run_id)


def latest_prompts(store: Store, run_id: str, count: int) -> list[Prompt]:
    """The newest first."""
    query = select(Prompt).filter_by(run_id=run_id).order_by(Prompt.number.desc()).limit(count)
    with store.session() as session:
        return list(session.scalars(query))


def answer_to(store: Store, run_id: str, number: int) -> str | None:
    with store.session() as session:
        return session.scalar(select(Prompt.answer).filter_by(run_id=run_id, number=number))


def prompt_numbered(store: Store, run_id: str, number: int) -> Prompt:
    with store.session() as session:
        return session.scalars(select(Prompt).filter_by(run_id=run_id, number=number)).one()


def answers_on(store: Store, run_id: str, topic: str) -> list[str | None]:
    query = select(Prompt.answer).filter_by(run_id=run_id, topic=topic, acted_on=True)
    with store.session() as session:
        return list(session.scalars(query))


def open_dose_ml(store: Store, run_id: str) -> float | None:
    query = select(Dose.requested_ml).filter_by(run_id=run_id, delivered_ml=None)
    with store.session() as session:
        return session.scalar(query)


def prompts_shown(store: Store, run_id: str, pixels_sha256: str) -> list[int]:
    """The numbers of those that this very picture has been sent for."""
    query = select(Upload.prompt_number).filter_by(run_id=run_id, pixels_sha256=pixels_sha256)
    with store.session() as session:
        return list(session.scalars(query))


def add_upload(
    store: Store, run_id: str, number: int, image: frames.ImageFile, pixels_sha256: str
) -> None:
    """Of two for one prompt, the first counts."""
    sha256 = frames.add_image(store, image)
    with store.session() as session:
        insert_if_new(
            session,
            Upload,
            run_id=run_id,
            prompt_number=number,
            image_sha256=sha256,
            pixels_sha256=pixels_sha256,
        )


def uploaded(store: Store, run_id: str, number: int) -> bytes | None:
    query = select(Image.path).join(Upload).filter_by(run_id=run_id, prompt_number=number)
    with store.session() as session:
        path = session.scalar(query)
    return (store.home.images / path).read_bytes() if path else None

"""Stored runs as labelled photographs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image
from sqlalchemy import select

from solscreen.errors import BadInput
from solscreen.titration.status import Source
from solscreen.titration.verdict import Box, State
from solscreen.vision.datasets import DataSet, check_photographs, label_named
from solscreen.vision.examples import Example
from solscreen.vision.region import pixels_in
from solscreen_db import runs
from solscreen_db.corrections import StoredFrame, stored_frames
from solscreen_db.store import Store
from solscreen_db.tables import Frame, Run


def named_runs(store: Store, ids: Sequence[str]) -> list[Run]:
    found = {run.id: run for run in (runs.find(store, start) for start in ids)}
    if void := [run.id for run in found.values() if run.void]:
        raise BadInput(f"Run {void[0]} is void, so nothing is learnt from its photographs.")
    if len({run.source for run in found.values()}) > 1:
        kinds = ", ".join(f"{run.id} is {run.source}" for run in found.values())
        raise BadInput(f"Measured, replayed and simulated runs are never pooled: {kinds}.")
    return list(found.values())


def all_runs(store: Store) -> list[Run]:
    """The measured ones; with none, the replayed ones; with none of those, the simulated ones."""
    photographed = select(Run).where(Run.id.in_(select(Frame.run_id)), Run.void.is_(None))
    photographed = photographed.order_by(Run.sequence)
    with store.session() as session:
        for source in (Source.MEASURED, Source.REPLAYED, Source.SIMULATED):
            if found := session.scalars(photographed.where(Run.source == source)).all():
                return list(found)
    raise BadInput("No stored run has photographs yet.")


def stored_examples(store: Store, chosen: Sequence[Run], scratch: Path) -> DataSet:
    """A run is a group and a bench is a rig. Crops to a bench's region are kept in `scratch`."""
    frames = {
        run.id: [f for f in stored_frames(store, run.id) if not f.discarded] for run in chosen
    }
    # By image, since two replays of one recording hold the same photographs.
    made = sorted(
        (frame.correction.id, frame.image, frame.correction.label)
        for each in frames.values()
        for frame in each
        if frame.correction
    )
    corrected = {image: label for _, image, label in made}
    examples, model_labelled = [], set()
    for run in chosen:
        regions = {frame.image: frame.region for frame in frames[run.id]}
        whole = list(_labelled(run, frames[run.id], corrected))
        check_photographs(whole)
        for example in whole:
            region = regions[example.image]
            examples.append(_cropped(example, region, scratch) if region else example)
            if example.image not in corrected:
                model_labelled.add(examples[-1].image)
    source = Source(chosen[0].source)
    names = ", ".join(frames) if len(frames) <= 5 else f"({len(frames)} of them)"
    origin = f"the {source} run{'s' * (len(frames) > 1)} {names}"
    if not examples:
        raise BadInput(f"No photograph of {origin} has a label. `solscreen correct` gives one.")
    return DataSet(examples, origin, source, frozenset(model_labelled))


def _labelled(
    run: Run, frames: Sequence[StoredFrame], corrected: Mapping[Path, str]
) -> Iterator[Example]:
    labels = [corrected.get(frame.image) or _own_label(frame) for frame in frames]
    solid_at = [index for index, label in enumerate(labels) if label not in (None, "dissolved")]
    for index, (frame, label) in enumerate(zip(frames, labels, strict=True)):
        withdrawn = label == "dissolved" and bool(solid_at) and index < solid_at[-1]
        if label and (frame.image in corrected or not withdrawn):
            place = f"run {run.id}, step {frame.step}, frame {frame.number}"
            yield Example(
                frame.image, label_named(label), run.id, run.bench, frame.checked, frame.box, place
            )


def _own_label(frame: StoredFrame) -> str | None:
    if frame.state is frame.step_state is State.DISSOLVED:
        return "dissolved"
    if frame.state is frame.step_state is State.UNDISSOLVED:
        return frame.detail or "undissolved"
    return None


def _cropped(example: Example, region: Box, scratch: Path) -> Example:
    def crop(file: Path) -> Path:
        out = scratch / f"{file.stem}.png"
        try:
            pixels = pixels_in(file.read_bytes(), region)
        except BadInput as error:
            raise BadInput(f"{example.place}: {error}.") from error
        size = (region[2] - region[0], region[3] - region[1])  # Huge frames are read shrunk.
        Image.fromarray(pixels).resize(size).save(out, compress_level=1)
        return out

    left, top, right, bottom = region
    box = None
    if example.box:
        x0, y0, x1, y1 = example.box
        if left <= x0 and top <= y0 and x1 <= right and y1 <= bottom:
            box = (x0 - left, y0 - top, x1 - left, y1 - top)
    checked = example.checked and crop(example.checked)
    return replace(example, image=crop(example.image), checked=checked, box=box)

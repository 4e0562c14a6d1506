"""Puts a photograph together, from the backdrop forwards."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from solscreen.rendering import camera, glass, marks, tools
from solscreen.rendering.backdrop import draw_backdrop
from solscreen.rendering.contents import Contents
from solscreen.rendering.liquid import Liquid
from solscreen.rendering.paint import Field, Pixels, paint, step, to_canvas, to_pixels, unit
from solscreen.rendering.scene import Scene
from solscreen.rendering.solids import draw_solids
from solscreen.rendering.view import View


@dataclass(frozen=True)
class Rendered:
    pixels: Pixels
    box: tuple[int, int, int, int]
    """x0, y0, x1, y1 of the vial's body, from shoulder to foot: no neck and no cap."""
    liquid_mask: Field
    solid_mask: Field
    """How much solid hides or veils each pixel, from 0 to 1."""


def render(scene: Scene, contents: Contents, noise_seed: int) -> Rendered:
    still = _still_parts(scene)
    view, canvas = still.view, still.empty_vial.copy()
    liquid, solid = _draw_contents(canvas, view, contents)
    canvas += (1 - canvas) * still.reflections
    paint(canvas, still.marking_colour, still.marking)
    glass.draw_cap(canvas, view)
    _mirror_in_floor(canvas, view)

    frame = draw_backdrop(scene).copy()
    frame[view.window] = to_pixels(canvas)
    return Rendered(
        camera.photograph(frame, scene.camera, noise_seed),
        _box(view),
        liquid_mask=_in_frame(liquid * (1 - still.marking), view),
        solid_mask=_in_frame(solid * (1 - still.marking), view),
    )


def render_background(scene: Scene, noise_seed: int) -> Pixels:
    """The same scene without the vial."""
    return camera.photograph(draw_backdrop(scene), scene.camera, noise_seed)


@dataclass(frozen=True)
class _StillParts:
    view: View
    empty_vial: Field
    reflections: Field
    marking_colour: Field
    marking: Field


@lru_cache(maxsize=4)
def _still_parts(scene: Scene) -> _StillParts:
    backdrop = draw_backdrop(scene)
    view = View(scene, backdrop)
    canvas = to_canvas(backdrop[view.window])
    glass.draw_empty_vial(canvas, view)
    return _StillParts(view, canvas, glass.reflections(view), *marks.marking(view))


def _draw_contents(canvas: Field, view: View, contents: Contents) -> tuple[Field, Field]:
    """Returns the masks of the liquid and of the solid."""
    liquid = Liquid(view, contents)
    liquid.draw_body(canvas)
    glass.draw_foot(canvas, view, liquid.presence)
    tools.draw_probe(canvas, view, liquid)
    liquid.absorb(canvas)
    bare = tools.draw_stir_bar(canvas, view, contents, liquid)
    solid = draw_solids(canvas, view, contents, liquid, bare)
    liquid.draw_meniscus(canvas, solid)
    marks.draw_bubbles(canvas, view, liquid.mask, liquid.level, contents.layout_seed)
    dry_wall = view.inside * (1 - liquid.side) * (1 - 0.5 * solid)
    marks.draw_droplets(canvas, view, dry_wall, contents.layout_seed)
    return liquid.mask, solid


def _mirror_in_floor(canvas: Field, view: View) -> None:
    first = int(view.origin[1])
    below = -view.front[first:]
    column, row = view.locate(view.x + 0 * below, view.y[first:] + 2 * below)
    image = np.stack([cv2.remap(plane, column, row, cv2.INTER_LINEAR) for plane in canvas])
    cover = step(below, 0.4) * unit(1 - below / 9) * step(view.inset[first:], 1.0)
    paint(canvas[:, first:], image, cover * view.scene.backdrop.reflection)


def _in_frame(mask: Field, view: View) -> Field:
    lens = view.scene.camera
    whole = np.zeros((lens.height, lens.width), np.float32)
    whole[view.window] = unit(mask)
    return camera.roll(whole, lens)


def _box(view: View) -> tuple[int, int, int, int]:
    lens, vial = view.scene.camera, view.vial
    corners = [(x, y) for x in (-vial.radius, vial.radius) for y in (-vial.body_height, view.toe)]
    points = cv2.transform(np.array([corners]) * view.scale + lens.base, camera.rotation(lens))[0]
    points = points.round().clip(0, (lens.width, lens.height))
    (x0, y0), (x1, y1) = points.min(axis=0), points.max(axis=0)
    return int(x0), int(y0), int(x1), int(y1)

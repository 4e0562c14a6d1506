"""The liquid: a coloured cylinder lens with a meniscus on top."""

import numpy as np

from solscreen.rendering.chance import stream
from solscreen.rendering.contents import Contents
from solscreen.rendering.paint import Field, bump, paint, rgb, step, unit
from solscreen.rendering.view import View

SOLID_MG_PER_ML = 1400.0
_PORES_ML_PER_MG = 0.0005
_FILM_ML = 0.25
"""Less than this does not cover the floor."""


class Liquid:
    def __init__(self, view: View, contents: Contents) -> None:
        self._view, self._contents = view, contents
        vial = view.vial
        filled_ml = contents.liquid_ml + contents.solid_mg / SOLID_MG_PER_ML
        self.level = min(vial.foot + 1000 * filled_ml / vial.floor_area, vial.body_height - 1)
        self.depth = self.level - vial.foot
        self.presence = min(1.0, contents.liquid_ml / _FILM_ML)
        # A paste holds all its liquid in its pores, and has no meniscus.
        free_ml = contents.liquid_ml - _PORES_ML_PER_MG * contents.solid_mg
        self._free = min(max(free_ml / _FILM_ML, 0.0), 1.0)

        rng = stream("waves", contents.layout_seed)
        waves = view.ripple(rng, 7) * (0.3 if contents.stirring else 0.03)
        top = self.level + 0.7 * view.across**6 + waves
        self._below_near_rim, self._below_far_rim = top - view.front, top - view.back
        near, far = view.edge(self._below_near_rim), view.edge(self._below_far_rim)
        inside = view.inside * self.presence
        # Seen through the wall, seen through the surface, and either.
        self.side = inside * near
        self.surface = inside * np.abs(far - near)
        self.mask = inside * np.maximum(near, far)

    def tint(self, path: Field | float) -> Field:
        """Beer and Lambert's law, for a path given as a share of the vial's width."""
        return rgb(self._contents.liquid_colour).clip(1e-3) ** path

    def draw_body(self, canvas: Field) -> None:
        view = self._view
        rng = stream("liquid", view.scene.seed)
        dark_edges = 1 - rng.uniform(0.15, 0.7) * view.scene.light.hardness * view.across**8
        # The lens gathers the lamp into a soft upright glow on the far side.
        focus = bump(view.across + 0.7 * view.scene.light.side, rng.uniform(0.06, 0.2))
        glow = view.white * (0.03 + focus * rng.uniform(0, 0.2) * view.scene.light.gloss)
        paint(
            canvas, view.through_liquid * (dark_edges * rng.uniform(0.88, 1.05)) + glow, self.side
        )

    def absorb(self, canvas: Field) -> None:
        view = self._view
        # The foot mirrors the liquid, so it takes some of the colour.
        foot = view.bore * (1 - view.inside) * (0.6 * self.presence)
        cover = unit(self.side + 0.75 * self.surface + foot)
        canvas *= 1 + (self.tint(0.35 + 0.65 * view.chord) - 1) * cover

    def draw_meniscus(self, canvas: Field, solid: Field) -> None:
        view = self._view
        rng = stream("meniscus", view.scene.seed)
        near, far = self._below_near_rim, self._below_far_rim
        # The meniscus turns light aside, so it shows as a dark band.
        band = rng.uniform(0.25, 0.6)
        shade = self.side * bump(near - band - 0.2, band) * rng.uniform(0.15, 0.65)
        shade += self.surface * view.glints(rng, 8) * rng.uniform(0.1, 0.7)
        contrast = 0.2 + 0.8 * view.scene.light.hardness
        paint(canvas, 0.0, shade * (1 - 0.65 * solid) * (self._free * contrast))

        rims = view.line(near, rng.uniform(0.1, 0.28)) * (0.25 + view.glints(rng, 5))
        rims += bump(near + 0.3, 0.5) * view.glints(rng) * rng.uniform(0, 0.4)
        rims += view.line(near - rng.uniform(0.5, 1.2), 0.15) * view.glints(rng) * rng.random() ** 2
        rims += view.line(far, rng.uniform(0.1, 0.3)) * view.glints(rng) * rng.uniform(0.2, 0.9)
        corners = bump(near - 0.3, 0.5) * bump(np.abs(view.across) - 0.8, 0.09)
        rims += corners * view.glints(rng, 10) * rng.random()
        rims += unit(view.mottle(rng, 0.6, stretch=12)) * self.surface * rng.uniform(0, 0.35)
        # The far wall repeats the lamp's reflection in a ladder of short arcs.
        ladder = unit(view.mottle(rng, 0.45, stretch=12) - 0.3) * bump(far + 2, 2.5)
        rims += ladder * bump(view.across, 0.14) * view.scene.light.gloss * rng.random()
        if self._contents.stirring:
            rims += self._draw_vortex(canvas)
        strength = self._free * (0.2 + 0.7 * view.scene.light.sparkle)
        shine = (view.lamp + view.white) * 0.55 * self.tint(0.15)
        paint(canvas, shine, view.bore * rims * strength)

    def _draw_vortex(self, canvas: Field) -> Field:
        """Darkens the funnel of air, and returns its highlights."""
        view = self._view
        rng = stream("vortex", self._contents.layout_seed)
        dip = min(0.6 * self.depth, rng.uniform(5, 11))
        funnel = dip / (1 + np.square((view.x - rng.uniform(-1, 1)) / rng.uniform(2, 3.5)))
        above = view.y - self.level + funnel
        air = step(above, 0.6) * self.side
        paint(canvas, 0.0, 0.25 * air)
        swirl = unit(view.mottle(rng, 0.6, stretch=5))
        return self.side * bump(above, 0.35) * view.glints(rng, 2) * 0.7 + 0.4 * air * swirl

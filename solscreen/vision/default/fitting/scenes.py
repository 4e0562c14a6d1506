"""Rendered scenes for fitting, which go further from a bench than `random_scene` does."""

from dataclasses import replace

from numpy.random import Generator

from solscreen.rendering.scene import Scene, random_scene


def wide_scene(seed: int, rng: Generator) -> Scene:
    scene = random_scene(seed)
    vial, camera = scene.vial, scene.camera
    if rng.random() < 0.2:  # A phone, held by hand.
        tilt = camera.elevation_deg + rng.uniform(0, 10)
        camera = replace(camera, elevation_deg=tilt, roll_deg=rng.uniform(-6, 6))
    if rng.random() < 0.2:  # A stir bar that fills much of the floor.
        vial = replace(vial, bar_length=vial.radius * rng.uniform(0.9, 1.35))
    if rng.random() < 0.12:  # A beaker or a flat tube, with no shoulder.
        vial = replace(vial, neck_radius=vial.radius * 0.98, neck_height=2.0, cap=None)
    return replace(scene, vial=vial, camera=camera)

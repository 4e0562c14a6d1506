"""Variations on a photograph, so that a few rigs stand for many."""

import cv2
import numpy as np
from numpy.random import Generator

from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.default import views


def dye(pixels: Pixels, box: Box, rng: Generator) -> Pixels:
    """Colour the vial from its foot up to a random level, as a coloured solution would."""
    x0, y0, x1, y1 = box
    height, width = pixels.shape[:2]
    level = y1 - (y1 - y0) * rng.uniform(0.15, 0.9)
    edge = 0.03 * (x1 - x0)
    x, y = np.arange(width), np.arange(height)
    across = np.clip(np.minimum(x - x0, x1 - x) / edge, 0, 1)
    down = np.clip(np.minimum(y - level, y1 - y) / edge, 0, 1)
    absorbed = rng.permutation([0, rng.uniform(0, 0.8), rng.uniform(0.3, 0.9)])
    share = np.outer(down, across).astype(np.float32)[..., None]
    return (pixels * (1 - share * absorbed.astype(np.float32))).astype(np.uint8)


def relight(pixels: Pixels, rng: Generator) -> Pixels:
    """Another lamp, white balance and exposure."""
    if rng.random() < 0.5:
        pixels = pixels[..., rng.permutation(3)]
    light = pixels.astype(np.float32) / 255
    if rng.random() < 0.4:
        grey = light.mean(-1, keepdims=True)
        light = np.clip(grey + (light - grey) * max(0.0, rng.uniform(-0.2, 1.4)), 0, 1)
    gains = np.exp(rng.normal(0, 0.12, 3) + rng.uniform(-0.4, 0.2)).astype(np.float32)
    light = light ** float(np.exp(rng.uniform(-0.4, 0.35))) * gains
    return (np.clip(light, 0, 1) * 255).astype(np.uint8)


def degrade(pixels: Pixels, vial_width: float, rng: Generator) -> Pixels:
    """A worse camera: soft focus, noise and compression."""
    if rng.random() < 0.35:
        pixels = np.asarray(
            cv2.GaussianBlur(pixels, (0, 0), vial_width * rng.uniform(0.003, 0.012))
        )
    if rng.random() < 0.3:
        noise = rng.standard_normal(pixels.shape, np.float32) * rng.uniform(1, 5)
        pixels = np.clip(pixels + noise, 0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        _, data = cv2.imencode(
            ".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))]
        )
        pixels = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
    return pixels


def cloud(pixels: Pixels, box: Box, rng: Generator) -> Pixels:
    """Paint a milky layer into the foot of a clear vial."""
    x0, _, x1, y1 = box
    width = x1 - x0
    across = (np.arange(pixels.shape[1]) - (x0 + x1) / 2) / (0.48 * width)
    floor = y1 - width * (
        0.03 + rng.uniform(0.04, 0.12) * (1 - np.sqrt(np.clip(1 - across**2, 0, 1)))
    )
    above = (floor - np.arange(pixels.shape[0])[:, None]) / width
    share = (
        np.clip(above / 0.03, 0, 1)
        * np.clip((rng.uniform(0.17, 0.32) - above) / rng.uniform(0.03, 0.1), 0, 1)
        * np.clip((1 - np.abs(across)) / 0.08, 0, 1)
    ).astype(np.float32)[..., None]
    liquid = pixels[share[..., 0] > 0.5]
    milk = 0.5 * (liquid.mean(0) + liquid.mean()) + rng.uniform(5, 50)
    soft = cv2.GaussianBlur(pixels, (0, 0), width * rng.uniform(0.005, 0.02))
    veiled = soft + rng.uniform(0.45, 0.85) * np.where(soft < milk, 1, 0.5) * (milk - soft)
    return np.clip(pixels + share * (veiled - pixels), 0, 255).astype(np.uint8)


def repeat_vial(pixels: Pixels, box: Box, rng: Generator) -> tuple[Pixels, list[Box]]:
    """Stand copies of the vial in a row beside it, as far as there is room."""
    x0, y0, x1, y1 = box
    gap = round((x1 - x0) * rng.uniform(0.02, 0.15))
    pitch = round((x1 - x0 + gap) * max(1, rng.uniform(0.4, 1.8))) * int(rng.choice([-1, 1]))
    rows = slice(max(0, y0 - (y1 - y0) // 2), y1 + 2 * gap)
    left, right = max(0, x0 - gap), min(pixels.shape[1], x1 + gap)
    row, boxes = pixels.copy(), [box]
    for shift in range(pitch, pitch * int(rng.integers(2, 5)), pitch):
        if left + shift >= 0 and right + shift <= pixels.shape[1]:
            row[rows, left + shift : right + shift] = pixels[rows, left:right]
            boxes.append((x0 + shift, y0, x1 + shift, y1))
    return row, boxes


def misplace(box: Box, rng: Generator) -> tuple[float, float, float, float]:
    """The box as a locator might have drawn it."""
    x0, y0, x1, y1 = box + rng.normal(0, (0.03, 0.07, 0.03, 0.028)) * (box[2] - box[0])
    return x0, y0, x1, y1


def close_up(pixels: Pixels, box: Box) -> tuple[Pixels, Box]:
    """Only the vial and its surroundings, which is all that needs varying."""
    x0, y0, x1, y1 = box
    margin = (x1 - x0) // 4
    left, top = max(0, x0 - margin), max(0, y0 - margin)
    return pixels[top : y1 + margin, left : x1 + margin], (x0 - left, y0 - top, x1 - left, y1 - top)


def cut_short(box: Box, rng: Generator) -> Box:
    """The box without the vial's foot, where solid would lie."""
    x0, y0, x1, y1 = box
    return x0, y0, x1, y1 - round(min((x1 - x0) * rng.uniform(0.2, 0.7), (y1 - y0) / 2))


def blend(pixels: Pixels, box: Box, other: Pixels, other_box: Box, share: float) -> Pixels:
    """Fade in the foot of another vial from the same rig."""
    x0, y0, x1, y1 = box
    left, _, right, bottom = other_box
    height = min((x1 - x0) * 2 // 5, y1 - y0)
    region = left, bottom - height * (right - left) / (x1 - x0), right, bottom
    foot = views.cut(other, region, (x1 - x0, height)).astype(np.float32)
    weight = share * np.linspace(0, 3, height).clip(0, 1)[:, None, None]
    blended = pixels.copy()
    blended[y1 - height : y1, x0:x1] = (
        weight * foot + (1 - weight) * pixels[y1 - height : y1, x0:x1]
    )
    return blended

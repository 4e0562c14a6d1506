"""Where a Franka arm's joints may go."""

from collections.abc import Sequence

# In rad. The FR3's are those of system 5.9.0 and later.
LIMITS = {
    "fr3": (
        (-2.9007, 2.9007),
        (-1.8361, 1.8361),
        (-2.9007, 2.9007),
        (-3.0770, -0.1169),
        (-2.8763, 2.8763),
        (0.4398, 4.6216),
        (-3.0508, 3.0508),
    ),
    "panda": (
        (-2.8973, 2.8973),
        (-1.7628, 1.7628),
        (-2.8973, 2.8973),
        (-3.0718, -0.0698),
        (-2.8973, 2.8973),
        (-0.0175, 3.7525),
        (-2.8973, 2.8973),
    ),
}
MARGIN_RAD = 0.02  # At the limit itself, the least overshoot trips a reflex.


def check_pose(pose: Sequence[float], model: str, name: str) -> None:
    """Raise ValueError unless the pose lies inside this model's limits."""
    limits = LIMITS[model]
    if len(pose) != len(limits):
        raise ValueError(f"{name}: expected {len(limits)} joint angles, not {len(pose)}")
    for joint, (angle, (low, high)) in enumerate(zip(pose, limits, strict=True), start=1):
        if not low + MARGIN_RAD <= angle <= high - MARGIN_RAD:
            raise ValueError(
                f"{name}: joint {joint} is at {angle:g}, but on the {model} it must lie between"
                f" {low + MARGIN_RAD:.4f} and {high - MARGIN_RAD:.4f} rad (not degrees)"
            )


def stray_joint(
    pose: Sequence[float], views: Sequence[Sequence[float]], allowed_rad: float
) -> int | None:
    """The first joint, counted from 1, that lies outside the span of the views."""
    for joint, (angle, *taught) in enumerate(zip(pose, *views, strict=True), start=1):
        if not min(taught) - allowed_rad <= angle <= max(taught) + allowed_rad:
            return joint
    return None

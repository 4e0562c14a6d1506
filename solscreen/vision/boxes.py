"""How boxes lie to one another."""

Region = tuple[float, float, float, float]
"""x0, y0, x1, y1. Unlike a box, it may be fractional and may reach past the photograph."""

_RIVAL_AREA = 0.35


def area(region: Region) -> float:
    return max(0, region[2] - region[0]) * max(0, region[3] - region[1])


def shared_area(a: Region, b: Region) -> float:
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


def overlap(a: Region, b: Region) -> float:
    """Intersection over union."""
    shared = shared_area(a, b)
    return shared / (area(a) + area(b) - shared)


def stands_beside(seen: Region, vial: Region) -> bool:
    """Not if it is so small as to be far off, or in the same column: the vial or its reflection."""
    same_column = vial[0] < (seen[0] + seen[2]) / 2 < vial[2]
    return area(seen) >= _RIVAL_AREA * area(vial) and not same_column

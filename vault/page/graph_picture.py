"""Placing the graph's entities so that related ones are near each other and none hides another."""

import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vault.types import Graph

WIDTH = 900
_MOST_DRAWN = 36
_LONGEST_LABEL = 22  # in the widths of a Latin letter
_LETTER_WIDTH, _PADDING, _BOX_HEIGHT = 7.4, 26, 30
_GAP = (24, 26)  # that boxes keep from each other, across and down
_ROUNDS = 200

Points = NDArray[np.float64]


class Box(NamedTuple):
    name: str
    label: str
    type: str | None
    x: float  # of its middle
    y: float
    width: float
    height: float = _BOX_HEIGHT


class Arrow(NamedTuple):
    start: tuple[float, float]
    end: tuple[float, float]
    label: str


class Picture(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]
    width: int
    height: int
    left_out: int  # entities


def draw(graph: Graph) -> Picture | None:
    """The entities that have the most relations."""
    degree = Counter(name for each in graph["relations"] for name in (each["subject"], each["object"]))
    entities = sorted(graph["entities"], key=lambda each: -degree[each["name"]])[:_MOST_DRAWN]
    if not entities:
        return None
    number_of = {each["name"]: number for number, each in enumerate(entities)}
    relations: dict[tuple[int, int], list[str]] = {}
    for each in graph["relations"]:
        if each["subject"] != each["object"] and {each["subject"], each["object"]} <= number_of.keys():
            relations.setdefault((number_of[each["subject"]], number_of[each["object"]]), []).append(each["relation"])
    labels = [_label(each["name"]) for each in entities]
    sizes = np.array([(_width_of(label) * _LETTER_WIDTH + _PADDING, _BOX_HEIGHT) for label in labels])
    area = np.array([WIDTH, min(200 + 18 * len(entities), 760)])
    points = _apart(_by_distance(len(entities), list(relations)), sizes, area)
    boxes = [
        Box(each["name"], label, each["type"], round(x), round(y), round(width))
        for each, label, (x, y), (width, _) in zip(entities, labels, points.tolist(), sizes.tolist(), strict=True)
    ]
    arrows = [
        Arrow(_edge(boxes[one], boxes[other]), _edge(boxes[other], boxes[one]), _label(", ".join(names)))
        for (one, other), names in relations.items()
    ]
    return Picture(boxes, arrows, WIDTH, int(area[1]), len(graph["entities"]) - len(entities))


def _by_distance(count: int, links: list[tuple[int, int]]) -> Points:
    """Points from 0 to 1, about as far apart as the steps between them: stress majorisation, from a circle."""
    steps = np.where(np.eye(count), 0, np.inf)
    for one, other in links:
        steps[one, other] = steps[other, one] = 1
    for via in range(count):
        steps = np.minimum(steps, steps[:, [via]] + steps[[via]])
    steps[np.isinf(steps)] = max(steps[np.isfinite(steps)].max() * 0.75, 2)
    weights = np.divide(1, steps**2, out=np.zeros_like(steps), where=steps > 0)
    # Classical scaling gives a start without tangles. The circle parts points that it would put in one place.
    centring, angles = np.eye(count) - 1 / count, np.arange(count) * 2 * np.pi / count
    values, vectors = np.linalg.eigh(-centring @ steps**2 @ centring / 2)
    points = 0.1 * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    points[:, : min(count, 2)] += (vectors * np.sqrt(np.abs(values)))[:, :-3:-1]
    for _ in range(_ROUNDS if count > 1 else 0):
        offsets = points[:, None] - points[None]
        directions = offsets / (np.linalg.norm(offsets, axis=2, keepdims=True) + 1e-9)
        wanted = (weights[..., None] * (points[None] + steps[..., None] * directions)).sum(axis=1)
        points = (points + wanted / weights.sum(axis=1, keepdims=True)) / 2
    middle, extent = (points.max(axis=0) + points.min(axis=0)) / 2, np.maximum(np.ptp(points, axis=0), 2)
    return np.asarray((points - middle) / extent + 0.5)


def _apart(unit_points: Points, sizes: Points, area: NDArray[np.int_]) -> Points:
    """Within the area. Boxes that overlap push each other along the way that parts them soonest."""
    margins = sizes / 2 + 8
    points = margins + unit_points * (area - 2 * margins)
    needed = (sizes[:, None] + sizes[None]) / 2 + _GAP
    order = np.sign(np.subtract.outer(*[np.arange(len(points))] * 2))[..., None]  # decides where two are level
    for _ in range(_ROUNDS):
        offsets = points[:, None] - points[None]
        overlap = needed - np.abs(offsets)
        is_soonest = (overlap > 0).all(axis=2, keepdims=True) & (overlap == overlap.min(axis=2, keepdims=True))
        pushes = np.sign(offsets + order * 1e-6) * overlap * is_soonest
        points = np.clip(points + pushes.sum(axis=1) / 3, margins, area - margins)
    return np.asarray(points)


def _edge(box: Box, other: Box) -> tuple[float, float]:
    """Where the line to the other's middle leaves this box."""
    across, down = other.x - box.x, other.y - box.y
    share = min((box.width / 2 + 3) / max(abs(across), 1), (box.height / 2 + 3) / max(abs(down), 1))
    return round(box.x + share * across, 1), round(box.y + share * down, 1)


def _label(name: str) -> str:
    label = name[:_LONGEST_LABEL]
    while _width_of(label) > _LONGEST_LABEL:
        label = label[:-1]
    return name if label == name else f"{label[:-1]}…"


def _width_of(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)

"""This module draws racks, with power for height."""

from __future__ import annotations

from markupsafe import Markup

from hwfront.core.arrays import exceeds
from hwfront.core.documents.pictures import Elevation, Rack
from hwfront.inputs.units import counted, show
from hwfront.views.drawing import svg

WIDTH, TOP, HEIGHT, BAY = 168, 42, 240, 84


def _drawing(rack: Rack, elevation: Elevation) -> Markup:
    per_watt = HEIGHT / max(elevation.limit_w, *(each.full_load_w for each in elevation.racks))
    floor, over = TOP + HEIGHT, exceeds(rack.full_load_w, elevation.limit_w)
    limit, level = floor - elevation.limit_w * per_watt, floor - max(rack.full_load_w * per_watt, 1)
    slab, title = elevation.node_w * per_watt, f"{counted(rack.count, 'rack')} of {counted(rack.nodes, 'node')}"
    parts = [
        svg.text(title, 1, 8, "ink", bold=True),
        svg.text(
            show(rack.full_load_w, "watts")
            + (" each" if rack.count > 1 else "")
            + (", over the limit" if over else ""),
            1,
            25,
        ),
        svg.element("rect", x=1, y=limit, width=BAY, height=floor - limit, fill="wash", stroke="edge"),
        svg.element("rect", x=5, y=level, width=BAY - 8, height=floor - level, fill="bad" if over else "blue"),
    ]
    for node in range(1, rack.nodes if slab >= 3 else 0):
        parts.append(svg.line([(5, floor - node * slab), (BAY - 3, floor - node * slab)], "paper"))
    parts.append(svg.line([(1, limit), (BAY + 6, limit)], "ink"))
    parts += [svg.text("limit", BAY + 9, limit), svg.text(show(elevation.limit_w, "watts"), BAY + 9, limit + 15)]
    return svg.picture(WIDTH, floor + 24, title, parts)


def drawings(elevation: Elevation) -> list[Markup]:
    return [_drawing(rack, elevation) for rack in elevation.racks]

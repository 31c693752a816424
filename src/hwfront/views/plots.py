"""This module saves a result's chart as a file."""

from __future__ import annotations

from pathlib import Path
from typing import cast

from hwfront.core.results import Displayed, Result
from hwfront.inputs import files
from hwfront.inputs.errors import InputError
from hwfront.views import targets
from hwfront.views.drawing.draw import draw

WIDTH = 760


def write(result: Displayed, path: Path) -> bool:
    """Write a chart in the format of the path's ending. Return False, and touch nothing, if there is no design."""
    if (chart := result.chart()) is None:
        return False
    if (ending := path.suffix.lower()) == ".html":
        from hwfront.views import html

        files.write(path, html.page(cast(Result, result)))
        return True
    picture = str(draw(chart, WIDTH, result.title))
    if ending == ".svg":
        files.write(path, picture + "\n")
    else:
        import vl_convert

        files.write(path, vl_convert.svg_to_png(picture, 2) if ending == ".png" else vl_convert.svg_to_pdf(picture))
    return True


def plot(result: Displayed, path: object) -> None:
    if not write(result, targets.checked(path, targets.PLOTS, "path")):
        raise InputError("this result holds no design to draw")

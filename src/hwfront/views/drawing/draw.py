"""This module lays a chart out at a given width."""

from __future__ import annotations

import itertools
import string

from markupsafe import Markup

from hwfront.core.documents.charts import Chart, Mark, Panel, Series, Strip
from hwfront.views.drawing import svg
from hwfront.views.drawing.labels import Room
from hwfront.views.drawing.scales import Scale

MARGIN = 2


def _horizontal(chart: Chart) -> Scale:
    values = [mark.x for panel in chart.panels for series in panel.series for mark in series.marks]
    values += [end for strip in chart.strips for span in strip.spans for end in (span.low, span.high)]
    return Scale(chart.x, [*values, *chart.reach, *(rule.value for rule in chart.rules)])


def _vertical(panel: Panel) -> Scale:
    return Scale(panel.y, [*(m.y for series in panel.series for m in series.marks), *(r.value for r in panel.rules)])


class _Drawing:
    """A drawing grows from the top down, and `y` is how far it has come."""

    def __init__(self, chart: Chart, width: int, margin: int) -> None:
        self.chart, self.scale, self.parts = chart, _horizontal(chart), list[Markup]()
        self.scales = [_vertical(panel) for panel in chart.panels]
        labels = [text for s, p in zip(self.scales, chart.panels, strict=True) for _, text in self._levels(s, p)]
        self.start, self.end, self.y = margin, width - margin, float(margin)
        self.left = self.start + max((svg.width_of(label) + 8 for label in labels), default=0)
        self.right = self.end - 4
        self.ticks = self._ticks()

    @staticmethod
    def _levels(scale: Scale, panel: Panel) -> list[tuple[float, str]]:
        return scale.ticks(max(5, panel.height // 36))

    def x(self, value: float) -> float:
        return self.left + self.scale(value) * (self.right - self.left)

    def _ticks(self) -> list[tuple[float, float, str]]:
        """Return as many ticks as leave room between their labels, as (its place, its label's place, the label)."""
        for most in range(9, 1, -1):
            ticks = []
            for value, label in self.scale.ticks(most):
                half = svg.width_of(label) / 2
                ticks.append((self.x(value), min(max(self.x(value), self.start + half), self.end - half), label))
            if all(b[1] - a[1] > svg.width_of(a[2] + b[2]) / 2 + 12 for a, b in itertools.pairwise(ticks)):
                break
        return ticks

    def write(self, words: str, tone: str = "quiet", bold: bool = False, left: float | None = None) -> None:
        left = self.start if left is None else left
        for line in svg.wrapped(words, (self.end - left) / (1.08 if bold else 1)):
            self.parts.append(svg.text(line, left, self.y + 8, tone, bold=bold))
            self.y += svg.LINE

    def legend(self) -> None:
        named = {series.name: series for panel in self.chart.panels for series in panel.series if series.name}
        x = float(self.start)
        for series in named.values():
            name, key = svg.clipped(series.name, self.end - self.start - 30), 22 if series.joined else 14
            if x + key + 6 + svg.width_of(name) > self.end:
                x, self.y = self.start, self.y + svg.LINE + 2
            if series.joined:
                self.parts.append(svg.line([(x, self.y + 8), (x + key, self.y + 8)], series.tone, 2, series.dashes))
            if series.shape:
                self.parts.append(svg.marker(series.shape, x + key / 2, self.y + 8, series.tone))
            self.parts.append(svg.text(name, x + key + 6, self.y + 8, "ink"))
            x += key + 22 + svg.width_of(name)
        self.y += (svg.LINE + 10) * bool(named)

    def rule_labels(self) -> None:
        """Write the labels of the rules above everything, on as many lines as they need."""
        for rule in (rule for rule in self.chart.rules if rule.label):
            half = svg.width_of(rule.label) / 2
            middle = min(max(self.x(rule.value), self.start + half), self.end - half)
            self.parts.append(svg.text(rule.label, middle, self.y + 8, rule.tone, "middle"))
            self.parts.append(svg.line([(self.x(rule.value), self.y + dy) for dy in (16, 22)], rule.tone, 2))
            self.y += svg.LINE + 7

    def _uprights(self, top: float, bottom: float, room: Room) -> None:
        for rule in self.chart.rules:
            ends = [(self.x(rule.value), top), (self.x(rule.value), bottom)]
            self.parts.append(svg.line(ends, rule.tone, 1, "4 3"))
            room.take_line(ends)

    def _starts(self, strip: Strip, top: float, bottom: float) -> float:
        """Write each value beside its breakpoint, a line lower if the next is near. Return the foot of the lowest."""
        room, foot = Room((self.start, bottom, self.end, bottom + 45)), bottom
        for span in (span for span in reversed(strip.spans) if span.start):
            x, aside = self.x(span.low), svg.width_of(span.start) / 2 + 3
            places = [(x + aside, bottom + dy) for dy in (9, 23, 37)] + [(x - aside, bottom + 9)]
            if written := room.write(span.start, places):
                pole = [(x, top), (x, room.taken[-1][3] - 1)]
                self.parts += [written, svg.line(pole, "edge")]
                foot = max(foot, room.taken[-1][3])
                room.take_line(pole)
        return foot

    def strip(self, strip: Strip) -> None:
        """Draw a strip of bands. One too narrow for its label gets a letter, which is spelt out underneath."""
        self.write(strip.title, "ink", left=self.left)
        top, letters, slivers = self.y + 1, dict[str, str](), dict[str, None]()
        middle, bottom = top + strip.height / 2, top + strip.height
        for span in strip.spans:
            left, width, label = self.x(span.low), max(self.x(span.high) - self.x(span.low), 1), span.label
            tip = [svg.element("title", label)] if label else []
            box = {"x": left, "y": top, "width": width, "height": strip.height}
            self.parts.append(svg.element("rect", *tip, **box, fill=span.tone, stroke="paper"))
            if label and svg.width_of(label) + 6 > width:
                letter = string.ascii_lowercase[len(letters) % 26]
                slivers |= {label: None} if width < 8 else {}
                label = letters.setdefault(label, letter) if width >= 8 else ""
            if label:
                self.parts.append(svg.text(label, left + width / 2, middle, "ink", "middle"))
        for rule in () if self.chart.panels else self.chart.rules:
            self.parts.append(svg.line([(self.x(rule.value), y) for y in (top - 3, bottom + 3)], rule.tone, 2))
        self.y = self._starts(strip, top, bottom) + 1
        key = [f"{letter}: {label}" for label, letter in letters.items()]
        self.write("; ".join(key + ([f"too narrow to mark: {', '.join(slivers)}"] if slivers else [])), left=self.left)
        self.y += 7

    def _marker(self, series: Series, mark: Mark, x: float, y: float) -> Markup:
        drawn = [svg.marker(series.shape or "dot", x, y, series.tone)]
        if mark.design:
            drawn.append(svg.element("circle", cx=x, cy=y, r=8.5, fill="none"))
        tip = [svg.element("title", mark.tip)] if mark.tip else []
        return svg.element("g", *tip, *drawn, data_design=mark.design) if tip or mark.design else drawn[0]

    def panel(self, panel: Panel, scale: Scale) -> None:
        self.write(scale.title, "ink", bold=True)
        top, bottom = self.y + 8, self.y + 8 + panel.height
        room, labels = Room((self.left, top - 6, self.end, bottom)), list[Markup]()

        def y(value: float) -> float:
            return bottom - scale(value) * panel.height

        for value, label in self._levels(scale, panel):
            self.parts.append(svg.line([(self.left, y(value)), (self.right, y(value))], "grid"))
            self.parts.append(svg.text(label, self.left - 7, y(value), anchor="end"))
        self.parts += [svg.line([(x, bottom), (x, bottom + 4)], "edge") for x, _, _ in self.ticks]
        self.parts.append(svg.line([(self.left, bottom), (self.right, bottom)], "edge"))
        self._uprights(top, bottom, room)
        for rule in panel.rules:
            ends = [(self.left, y(rule.value)), (self.right, y(rule.value))]
            self.parts.append(svg.line(ends, rule.tone, 1, "4 3"))
            room.take_line(ends)
        for series in panel.series:
            places = [(self.x(mark.x), y(mark.y)) for mark in series.marks]
            if series.joined and len(places) > 1:
                self.parts.append(svg.line(places, series.tone, 2, series.dashes))
                room.take_line(places)
            for mark, place in zip(series.marks, places, strict=True):
                if series.shape or len(places) == 1:
                    self.parts.append(self._marker(series, mark, *place))
                    room.take(*place, 8 if mark.design else 5)
        for rule in panel.rules:
            half = svg.width_of(rule.label) / 2 + 4
            along = (self.left + half, self.right - half, (self.left + self.right) / 2)
            places = [(x, y(rule.value) + dy) for dy in (-9, 10) for x in along]
            labels.append(room.write(rule.label, places, rule.tone, always=True))
        for rule in (rule for rule in self.chart.rules if rule.label and panel is self.chart.panels[0]):
            half = svg.width_of(rule.label) / 2 + 5
            places = [(self.x(rule.value) + dx, top + dy) for dy in range(6, 90, 14) for dx in (half, -half)]
            labels.append(room.write(rule.label, places, rule.tone, always=True))
        for mark in (mark for series in panel.series for mark in series.marks if mark.label):
            labels.append(room.write_beside(mark.label, self.x(mark.x), y(mark.y), "ink"))
        self.parts += labels
        self.y = bottom + 14

    def axis(self) -> None:
        if not self.chart.panels:
            self.parts.append(svg.line([(self.left, self.y), (self.right, self.y)], "edge"))
            self.parts += [svg.line([(x, self.y), (x, self.y + 4)], "edge") for x, _, _ in self.ticks]
            self.y += 14
        self.parts += [svg.text(label, x, self.y, anchor="middle") for _, x, label in self.ticks]
        title = svg.clipped(self.scale.title, (self.end - self.start) / 1.08)
        self.parts.append(svg.text(title, self.right, self.y + 20, "ink", "end", bold=True))
        self.y += 32


def draw(chart: Chart, width: int, title: str = "") -> Markup:
    """Return a chart as SVG. With a title it stands alone, and so has a margin."""
    drawing = _Drawing(chart, width, 16 if title else MARGIN)
    if title:
        drawing.write(title, "ink", bold=True)
        drawing.y += 8
    if not chart.panels:
        drawing.rule_labels()
    for strip in chart.strips:
        drawing.strip(strip)
    drawing.y += 6 * bool(chart.strips and chart.panels)
    drawing.legend()
    for panel, scale in zip(chart.panels, drawing.scales, strict=True):
        drawing.panel(panel, scale)
        drawing.axis()
    if not chart.panels:
        drawing.axis()
    drawing.write(chart.note)
    return svg.picture(width, round(drawing.y + drawing.start), chart.description, drawing.parts)

"""Draws the ratios as an SVG dot chart on a logarithmic axis."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from .figures import Figure
from .tables import by_group
from .units import times

# The chart has no background, so every colour is a mid tone that shows on white and on near-black.
_INK = "#737d89"


@dataclass(frozen=True)
class _Series:
    core: str
    title: str
    colour: str
    # A path around the origin. Shapes differ too, for readers who cannot tell the colours apart.
    shape: str


_SERIES = [
    _Series("default", "C core, default", "#2f81f7", "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0"),
    _Series("best", "C core, best", "#d4690f", "M0-5.5 5.5 0 0 5.5-5.5 0z"),
    _Series("tokio", "tokio", "#1f9a6a", "M0-5 5 4H-5z"),
]

# The layout, in pixels.
_MARGIN = 12
_LINE = 18
_PLOT_LEFT, _PLOT_RIGHT, _PLOT_TOP = 225, 685, 84
_NUMBER_COLUMN = 70
_LEGEND_COLUMN = 140
# A ratio beyond these is drawn at the edge, so that one idle row cannot squeeze all the others.
_LOWEST_RATIO, _HIGHEST_RATIO = 1 / 8, 64


def _text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" {attributes}>{escape(words)}</text>'


def _marker(series: _Series, x: float, y: float) -> str:
    return f'<path transform="translate({x:.1f} {y})" d="{series.shape}" fill="{series.colour}"/>'


def _rule(x1: float, y1: float, x2: float, y2: float, opacity: float) -> str:
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{_INK}" stroke-opacity="{opacity}"/>'


def _clamp(ratio: float) -> float:
    return min(max(ratio, _LOWEST_RATIO), _HIGHEST_RATIO)


class _Axis:
    """Spans whole powers of two, and always 1/2 to 2."""

    def __init__(self, ratios: Sequence[float]) -> None:
        self._lowest = math.floor(math.log2(min(0.5, *map(_clamp, ratios))))
        self._highest = math.ceil(math.log2(max(2, *map(_clamp, ratios))))

    def x(self, ratio: float) -> float:
        share = (math.log2(_clamp(ratio)) - self._lowest) / (self._highest - self._lowest)
        return _PLOT_LEFT + share * (_PLOT_RIGHT - _PLOT_LEFT)

    def draw(self, blocks: Sequence[tuple[int, int]]) -> Iterator[str]:
        """Grid lines through each (top, bottom) block, and labels above and below them all."""
        for power in range(self._lowest, self._highest + 1):
            x = self.x(2.0**power)
            label = f"{2**power}x" if power >= 0 else f"1/{2**-power}"
            for top, bottom in blocks:
                yield _rule(x, top, x, bottom, 0.2 if power else 1)
            for y in (_PLOT_TOP - _LINE, blocks[-1][1] + _LINE // 2):
                yield _text(x, y, label, 'text-anchor="middle"')


def _ratios(figure: Figure) -> dict[_Series, float]:
    return {series: ratio for series in _SERIES if (ratio := figure.ratio(series.core))}


def draw(figures: Sequence[Figure]) -> str | None:
    """None if no figure compares our core with the C core or with tokio."""
    figures = [figure for figure in figures if _ratios(figure)]
    if not figures:
        return None
    axis = _Axis([ratio for figure in figures for ratio in _ratios(figure).values()])
    shown = [series for series in _SERIES if any(series in _ratios(each) for each in figures)]
    number_x = {each: _PLOT_RIGHT + (i + 1) * _NUMBER_COLUMN for i, each in enumerate(shown)}

    title = "How many times better libskynet is than each rival"
    marks = [_text(_MARGIN, _LINE, title, 'font-size="15" font-weight="bold"')]
    for index, series in enumerate(shown):
        x, y = _MARGIN + index * _LEGEND_COLUMN, 2 * _LINE + 4
        marks += [_marker(series, x + 5, y), _text(x + 16, y, series.title)]
        marks.append(_number(series, number_x[series], _PLOT_TOP - _LINE, series.core))

    blocks = []
    y = _PLOT_TOP
    for group_title, group in by_group(figures).items():
        marks.append(_text(_MARGIN, y, group_title, 'font-weight="bold"'))
        top = y + _LINE // 2
        for figure in group:
            y += _LINE
            marks.append(_text(2 * _MARGIN, y, figure.name.partition("/")[2]))
            marks.append(_rule(_PLOT_LEFT, y, _PLOT_RIGHT, y, 0.12))
            for series, ratio in _ratios(figure).items():
                marks.append(_marker(series, axis.x(ratio), y))
                marks.append(_number(series, number_x[series], y, times(ratio)))
        blocks.append((top, y + _LINE // 2))
        y += _LINE * 3 // 2

    width = max(number_x.values()) + _MARGIN
    header = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y}" role="img" '
        f'viewBox="0 0 {width} {y}" font-family="system-ui, sans-serif" font-size="12" '
        f'fill="{_INK}"><title>{title}</title>'
    )
    return "\n".join([header, *axis.draw(blocks), *marks, "</svg>\n"])


def _number(series: _Series, x: float, y: float, words: str) -> str:
    return _text(x, y, words, f'text-anchor="end" fill="{series.colour}"')

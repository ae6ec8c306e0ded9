"""A line over time, with its limits."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from typing import Any

from rich.text import Text as RichText
from textual.color import Color
from textual.widget import Widget

from fieldkit.tui.text import Tone

Range = tuple[float, float]


def thinned(xs: Sequence[float], ys: Sequence[float], most: int) -> tuple[list[float], list[float]]:
    """Fewer points to plot. Each stretch keeps its lowest and highest, so that no dip is lost."""
    span = -(-len(ys) // max(most // 2, 1)) or 1
    kept = {0, len(ys) - 1} if ys else set()
    for start in range(0, len(ys), span):
        stretch = range(start, min(start + span, len(ys)))
        kept |= {min(stretch, key=ys.__getitem__), max(stretch, key=ys.__getitem__)}
    return [xs[at] for at in sorted(kept)], [ys[at] for at in sorted(kept)]


def _around(values: Sequence[float], margin: float) -> Range:
    low, high = min(values, default=0.0), max(values, default=1.0)
    spare = (high - low) * margin if high > low else 0.5
    return low - spare, high + spare


class Plot(Widget):
    """A line chart with limit lines."""

    DEFAULT_CSS = "Plot { height: 1fr; width: 1fr; }"
    _draw: Callable[[Any], None] | None = None

    def show(
        self,
        xs: Sequence[float],
        ys: Sequence[float],
        limits: Sequence[tuple[float, str, Tone]] = (),
        x_range: Range | None = None,
        y_range: Range | None = None,
        x_format: Callable[[float], str] = "{:g}".format,
        y_format: Callable[[float], str] = "{:.2f}".format,
        marks: Sequence[tuple[float, float, str, Tone]] = (),
        window: Range | None = None,
    ) -> None:
        """Draw a curve. With a `window` along x, the curve outside it is muted."""

        def draw(plot: Any) -> None:
            across, up = thinned(xs, ys, self.size.width * 2)
            left, right = x_range or _around(across, 0)
            low, high = y_range or _around([*up, *(y for y, _, _ in limits)], 0.15)
            if not (left < right and low < high):
                return
            plot.xlim(left, right)
            plot.ylim(low, high)
            x_ticks = [left + (right - left) * part / 3 for part in range(4)]
            plot.xticks(x_ticks, [x_format(x) for x in x_ticks])
            plot.yticks([low, high], [y_format(low), y_format(high)])
            plot.plot([left, right], [low, low], marker=" ")  # plotext draws no axes without data
            shown = [limit for limit in limits if low <= limit[0] <= high]
            for y, _, tone in shown:
                plot.plot([left, right], [y, y], marker="┄", color=self._colour(tone))
            for x in set(window or ()) - {left, right}:
                plot.plot([x, x], [low, high], marker="┊", color=self._colour("accent"))
            if up:  # a reading off the scale is drawn on its edge, not left out
                clipped = [min(max(y, low), high) for y in up]
                plot.plot(
                    across, clipped, marker="braille", color=self._colour("muted" if window else "live")
                )
            if window:
                rows = slice(bisect_left(xs, window[0]), bisect_right(xs, window[1]))
                inside = thinned(xs[rows], ys[rows], self.size.width * 2)
                plot.plot(*inside, marker="braille", color=self._colour("live"))
            ground = self._colour("background")
            for x, y, label, tone in marks:
                plot.text(label, x, y, color=self._colour(tone), background=ground, alignment="center")
            for y, label, tone in shown:
                plot.text(
                    f" {label}", right, y, color=self._colour(tone), background=ground, alignment="right"
                )

        self._draw = draw
        self.refresh()

    def _colour(self, name: str) -> tuple[int, int, int]:
        variables = self.app.theme_variables
        return Color.parse(variables.get(name) or variables["foreground"]).rgb

    def render(self) -> RichText:
        if self._draw is None or self.size.width < 16 or self.size.height < 4:
            return RichText()
        from textual_plotext.plot import Plot as Figure

        plot: Any = Figure()
        plot._limit_size(False, False)
        plot.plotsize(self.size.width, self.size.height)
        plot.canvas_color(self._colour("background"))
        plot.axes_color(self._colour("background"))
        plot.ticks_color(self._colour("muted"))
        plot.xaxes(True, False)
        plot.yaxes(True, False)
        self._draw(plot)
        return RichText.from_ansi(plot.build(), no_wrap=True)

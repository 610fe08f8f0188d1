"""What an evaluation finds, and how it is shown."""

from collections.abc import Iterator
from dataclasses import dataclass

from stream_app.terminal import printable

Figures = dict[str, float | int | None]


@dataclass(frozen=True, slots=True)
class Scores:
    notes: list[str]
    """What was compared with what."""
    counts: dict[str, int]
    columns: dict[str, Figures]
    """For each thing that was scored, its figures by name. None where one does not apply."""
    titles: dict[str, str]
    """Each figure's name for people, in the order of the table."""

    def as_json(self) -> dict[str, object]:
        return self.counts | {
            column: {name: x if x is None else round(x, 6) for name, x in figures.items()}
            for column, figures in self.columns.items()
        }

    def lines(self) -> Iterator[str]:
        yield from map(printable, self.notes)
        yield ""
        rows = [["", *self.columns]]
        for name, title in self.titles.items():
            figures = [column.get(name) for column in self.columns.values()]
            if any(figure is not None for figure in figures):
                rows.append([printable(title), *map(_shown, figures)])
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        for title, *cells in rows:
            yield "  ".join([title.ljust(first), *map(str.rjust, cells, widths)]).rstrip()


def _shown(figure: float | None) -> str:
    if figure is None:
        return ""
    return f"{figure:,}" if isinstance(figure, int) else f"{round(figure, 3) + 0.0:.3f}"

"""Bar charts as SVG, two to a row. The first bar of each is the peer's."""

from collections.abc import Mapping, Sequence

WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW = 420, 120, 230, 22
PEER_COLOUR, OUR_COLOUR = "#8c959f", "#1f6feb"


def bar_chart(panels: Sequence[tuple[str, Mapping[str, float]]]) -> str:
    shapes, top, bottom = [], 0, 0
    for number, (title, bars) in enumerate(panels):
        left = 12 + WIDTH * (number % 2)
        top = top if number % 2 else bottom + 26
        shapes.append(f'<text x="{left}" y="{top}" font-weight="bold">{title}</text>')
        for row, (name, value) in enumerate(bars.items(), 1):
            x, y = left + LABEL_WIDTH, top + ROW * row
            length = round(BAR_WIDTH * value / max(bars.values()))
            colour = OUR_COLOUR if row > 1 else PEER_COLOUR
            shown = f"{value:,.0f}" if value >= 10 else f"{value:.2f}"
            shapes += [
                f'<text x="{left}" y="{y}">{name}</text>',
                f'<rect x="{x}" y="{y - 13}" width="{length}" height="17" fill="{colour}"/>',
                f'<text x="{x + length + 6}" y="{y}">{shown}</text>',
            ]
            bottom = max(bottom, y + 14)
    size = f'width="{2 * WIDTH}" height="{bottom}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])

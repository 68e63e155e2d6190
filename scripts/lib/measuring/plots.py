"""Plots as SVG text."""
import math
from html import escape

WIDTH, HEIGHT = 640, 360
COLORS = ["#a84e34", "#2f6690", "#d9a441", "#4c956c", "#7b5ea7", "#8d99ae", "#e07a9b", "#3d405b", "#69b7c9", "#b5a58c"]


def text(x, y, words, anchor="middle", color="#222"):
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{color}">{escape(words)}</text>'


def line(points, color, width=1):
    corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{corners}" fill="none" stroke="{color}" stroke-width="{width}"/>'


def box(x, y, width, height, color):
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{color}"/>'


def svg(title, height, shapes):
    start = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12">'
    return "\n".join([start, box(0, 0, WIDTH, height, "#fff"), text(WIDTH / 2, 22, title), *shapes, "</svg>\n"])


def ticks(highest):
    """Round numbers from 0 to at least `highest`."""
    power = 10 ** math.floor(math.log10(highest / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if 5 * power * factor >= highest)
    return [step * index for index in range(math.ceil(highest / step) + 1)]


def curves(title, across, xs, series):
    """`series` gives each curve's values at `xs`, which are spaced by their logarithms."""
    left, right, top, bottom = 56, WIDTH - 150, 44, HEIGHT - 48
    levels = ticks(max(max(values) for values in series.values()))
    columns = [left + (right - left) * math.log(x / xs[0]) / math.log(xs[-1] / xs[0]) for x in xs]
    height = lambda value: bottom - (bottom - top) * value / levels[-1]
    shapes = [text((left + right) / 2, HEIGHT - 10, across)]
    shapes += [text(column, bottom + 18, f"{x:,}") for column, x in zip(columns, xs)]
    for level in levels:
        y = height(level)
        shapes += [line([(left, y), (right, y)], "#ddd"), text(left - 8, y + 4, f"{level:g}", "end")]
    for index, ((name, values), color) in enumerate(zip(series.items(), COLORS)):
        shapes.append(line(zip(columns, map(height, values)), color, 2))
        shapes.append(text(right + 16, top + 18 * index + 4, name, "start", color))
    return svg(title, HEIGHT, shapes)


def shares(title, parts, bars):
    """`bars` gives the seconds that each bar's `parts` take. All bars are equally long."""
    left, length, legend_columns = 16, WIDTH - 32, 3
    shapes, y = [], 52
    for name, seconds in bars.items():
        shapes.append(text(left, y, f"{name}: {sum(seconds):.2f} s", "start"))
        x = left
        for part, color in zip(seconds, COLORS):
            width = length * part / sum(seconds)
            shapes.append(box(x, y + 6, width, 20, color))
            x += width
        y += 48
    for index, (part, color) in enumerate(zip(parts, COLORS)):
        x, row = left + length / legend_columns * (index % legend_columns), y + 20 * (index // legend_columns)
        shapes += [box(x, row - 10, 12, 12, color), text(x + 18, row, part, "start")]
    return svg(title, y + 20 * math.ceil(len(parts) / legend_columns), shapes)

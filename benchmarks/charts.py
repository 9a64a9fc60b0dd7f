"""Saved runs as SVG charts. Each has its own background, so it reads on light and dark pages."""

import math
from html import escape

from saved import EARMARK, Results, core_minutes, earmark_runs

WIDTH = 820
COLOURS = ("#0f766e", "#c2410c", "#6d28d9", "#57606a")
DASHES = ("none", "7 4", "2 4", "9 3 2 3")
BOLD, END, MIDDLE = 'font-weight="600"', 'text-anchor="end"', 'text-anchor="middle"'


def speeds(results: Results) -> str:
    """Draw a bar for earmark, and one for each peer's fastest setting."""
    scale = 400 / max(run.speed for runs in results.values() for run in runs)
    parts, y = [], 52
    for group, runs in results.items():
        fastest = {}
        for run in runs:
            fastest.setdefault(run.name.partition("+")[0], run)
        if runs:
            parts.append(_text(16, y + 13, f"{group.model}, {group.name}", BOLD))
        for name, run in fastest.items():
            width, colour = run.speed * scale, COLOURS[0] if name == EARMARK else "#a8b1bb"
            rate = "" if run.error_rate is None else f", WER {run.error_rate:.1%}"
            parts += [
                _text(252, y + 13, name, END),
                f'<rect x="260" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>',
                _text(266 + width, y + 13, f"{run.speed:.1f}×{rate}"),
            ]
            y += 21
        y += 14 if runs else 0
    title = "Speed in multiples of real time: earmark, and each peer at its fastest setting"
    return _figure(title, y, parts)


def errors_against_cost(results: Results) -> str:
    """Draw a line for each set through earmark's models, with the cost on a logarithmic axis."""
    lines: dict[str, list[tuple[float, float, str]]] = {}
    for group, run in earmark_runs(results).items():
        if run.error_rate is not None:
            point = core_minutes(group, run), 100 * run.error_rate, group.model
            lines.setdefault(group.name, []).append(point)
    if not lines:
        raise SystemExit("No saved run of earmark has an error rate to draw.")
    costs, rates, _ = zip(*(point for line in lines.values() for point in line), strict=True)
    least, most = min(costs) / 1.3, max(costs) * 1.8
    step = next(step for step in _round_numbers(1, math.inf) if max(rates) * 1.1 <= 7 * step)
    highest = step * (math.floor(max(rates) * 1.1 / step) + 1)
    left, right, top, bottom = 60, WIDTH - 24, 76, 380

    def x(cost: float) -> float:
        return left + (right - left) * math.log(cost / least) / math.log(most / least)

    def y(rate: float) -> float:
        return bottom - (bottom - top) * rate / highest

    parts = [
        _text(16, top - 18, "Word error rate"),
        _text((left + right) / 2, bottom + 44, "Core-minutes for an hour of audio", MIDDLE),
    ]
    grid = 'stroke="#d8dee4"'
    for rate in range(0, highest + 1, step):
        parts.append(_line([(left, y(rate)), (right, y(rate))], grid))
        parts.append(_text(left - 8, y(rate) + 4, f"{rate}%", END))
    for cost in _round_numbers(least, most):
        parts.append(_line([(x(cost), top), (x(cost), bottom)], grid))
        parts.append(_text(x(cost), bottom + 20, f"{cost:g}", MIDDLE))
    for number, (name, line) in enumerate(lines.items()):
        colour, dashes = COLOURS[number % len(COLOURS)], DASHES[number % len(DASHES)]
        stroke = f'stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        key = right - 110 * (len(lines) - number)
        parts.append(_line([(key, top - 22), (key + 28, top - 22)], stroke))
        parts.append(_text(key + 34, top - 18, name))
        parts.append(_line([(x(cost), y(rate)) for cost, rate, _ in sorted(line)], stroke))
        for cost, rate, model in line:
            parts.append(f'<circle cx="{x(cost):.0f}" cy="{y(rate):.0f}" r="5" fill="{colour}"/>')
            # Further lines are named only by their key, as their labels would collide.
            if number == 0:
                parts.append(_text(x(cost) + 8, y(rate) - 9, f"{model}, {rate:.1f}%", BOLD))
    return _figure("Errors against cost, for each model on a CPU", bottom + 60, parts)


def _round_numbers(least: float, most: float):
    """Yield the numbers in this range whose only digit other than 0 is 1, 2 or 5."""
    exponent = math.floor(math.log10(least))
    while 10**exponent <= most:
        yield from (n for n in (d * 10**exponent for d in (1, 2, 5)) if least <= n <= most)
        exponent += 1


def _figure(title: str, height: int, parts: list[str]) -> str:
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
            f'width="{WIDTH}" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">',
            f"<title>{title}</title>",
            '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
            _text(16, 28, title, f'font-size="15" {BOLD}'),
            *parts,
            "</svg>\n",
        ]
    )


def _line(points: list[tuple[float, float]], style: str) -> str:
    corners = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
    return f'<polyline points="{corners}" fill="none" {style}/>'


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text, quote=False)}</text>'

"""Draws the ratios in a report of `run.py --json` as SVG. Usage: chart.py REPORT.json > chart.svg"""

import json
import math
import sys
from html import escape
from pathlib import Path

ROW, TOP, ORIGIN, PER_DOUBLING, WIDTH = 24, 50, 470, 45, 860
TITLE = "Speed of {} relative to a peer (log scale, right is faster; a tick marks the target)"


def position(speedup: float) -> float:
    return round(ORIGIN + PER_DOUBLING * math.log2(min(max(speedup, 0.5), 128)), 1)


def draw(report: Path) -> str:
    content = json.loads(report.read_text())
    title = escape(TITLE.format(content.get("subject", "treebind_cuda")))
    rows = [result for result in content["results"] if result["target"]]
    height = TOP + ROW * len(rows) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" style="font:13px sans-serif">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        f'<text x="10" y="24" font-weight="bold">{title}</text>',
    ]
    for index, result in enumerate(rows):
        bound, wanted, _, peer = result["target"].split(maxsplit=3)
        power = 1 if bound == "≥" else -1
        speedup, y = result["ratio"] ** power, TOP + ROW * index
        end, tick = position(speedup), position(float(wanted) ** power)
        colour = "#2a7ab0" if result["met"] else "#d1772b"
        parts += [
            f'<text x="{ORIGIN - 55}" y="{y + 12}" text-anchor="end">{escape(result["name"])} / {escape(peer)}</text>',
            f'<path d="M{ORIGIN} {y + 8}H{end}" stroke="{colour}" stroke-width="14"/>',
            f'<path d="M{tick} {y - 2}v20" stroke="black" stroke-width="2"/>',
            f'<text x="{max(end, tick, ORIGIN) + 6}" y="{y + 12}">{speedup:.{0 if speedup >= 10 else 2}f}x</text>',
        ]
    return "\n".join([*parts, f'<path d="M{ORIGIN} {TOP - 8}V{height - 8}" stroke="gray"/>', "</svg>"])


if __name__ == "__main__":
    print(draw(Path(sys.argv[1])))

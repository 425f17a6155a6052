"""Draws timelines as one HTML page that needs no other file."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from html import escape

from treebind_cuda._timeline import Lifetime, Timeline, size_text

_WIDTH, _MARGIN = 1000, 80
_MOST_DRAWN = 5000
_MOST_LISTED = 15

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{title}</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }}
body {{ max-width: 1100px; margin: 2em auto; padding: 0 1em }}
svg {{ width: 100%; font-size: 12px; fill: currentColor }}
.grid {{ stroke: #8884 }} .reserved {{ fill: #8884 }} .used {{ fill: #3b82c4 }} .failure {{ stroke: #d33 }}
.blocks rect {{ cursor: pointer }} .blocks rect:hover {{ stroke: currentColor }}
pre {{ background: #8882; padding: .7em; overflow: auto }}
td, th {{ padding: .15em 1.5em .15em 0; text-align: left; vertical-align: top }}
</style>
<h1>{title}</h1>
{sections}
<script>
for (const chart of document.querySelectorAll(".blocks"))
  chart.onclick = ({{ target }}) => {{
    if (target.tagName === "rect") chart.closest("section").querySelector("pre").textContent = target.textContent;
  }};
</script>
</html>
"""


def _place(step: int, timeline: Timeline) -> float:
    return round(_MARGIN + _WIDTH * step / len(timeline.in_use), 2)


def _chart(timeline: Timeline, height: int, top: int, shapes: str) -> str:
    """Axes around shapes that span `top` bytes in `height` pixels."""
    parts = [f'<svg viewBox="0 -10 {_MARGIN + _WIDTH + 20} {height + 32}">']
    for quarter in range(5):
        y = height - height * quarter / 4
        parts.append(f'<line class="grid" x1="{_MARGIN}" x2="{_MARGIN + _WIDTH}" y1="{y}" y2="{y}"/>')
        parts.append(f'<text x="{_MARGIN - 6}" y="{y + 4}" text-anchor="end">{size_text(top * quarter / 4)}</text>')
        step = len(timeline.in_use) * quarter // 4
        parts.append(f'<text x="{_place(step, timeline)}" y="{height + 18}" text-anchor="middle">{step}</text>')
    return "".join(parts) + shapes + "</svg>"


def _totals(timeline: Timeline) -> str:
    height, top = 220, max(1, *timeline.reserved)
    stride = len(timeline.in_use) // (2 * _WIDTH) + 1

    def area(name: str, levels: list[int]) -> str:
        # Each column shows its highest level, so that no peak is lost.
        steps = (
            f"V{height - height * max(levels[step : step + stride]) / top:.1f}"
            f"H{_place(min(step + stride, len(levels)), timeline)}"
            for step in range(0, len(levels), stride)
        )
        return f'<path class="{name}" d="M{_MARGIN} {height}{"".join(steps)}V{height}Z"/>'

    failures = (
        f'<path class="failure" stroke-width="3" d="M{_place(step, timeline)} 0V{height}">'
        f"<title>out of memory: {size_text(size)}</title></path>"
        for step, size in timeline.failures
    )
    shapes = area("reserved", timeline.reserved) + area("used", timeline.in_use) + "".join(failures)
    return _chart(timeline, height, top, shapes)


def _site(lifetime: Lifetime) -> str:
    return lifetime.stack[0] if lifetime.stack else "no stack recorded"


def _blocks(timeline: Timeline) -> str:
    """Lifetimes by address, leaving out the addresses that none of them uses."""
    drawn = sorted(timeline.lifetimes, key=lambda lifetime: -lifetime.size)[:_MOST_DRAWN]
    starts: list[int] = []
    skipped: list[int] = []
    reach = 0
    for lifetime in sorted(drawn, key=lambda lifetime: lifetime.address):
        if lifetime.address > reach or not starts:
            starts.append(lifetime.address)
            skipped.append(lifetime.address - reach + (skipped[-1] if skipped else 0))
        reach = max(reach, lifetime.address + lifetime.size)
    height, top = 380, max(1, reach - sum(skipped[-1:]))

    def rectangles() -> Iterator[str]:
        hues: dict[str, int] = {}
        for lifetime in drawn:
            end = lifetime.address + lifetime.size - skipped[bisect_right(starts, lifetime.address) - 1]
            left, right = _place(lifetime.start, timeline), _place(lifetime.end, timeline)
            hue = hues.setdefault(_site(lifetime), (210 + 137 * len(hues)) % 360)
            colour = f"hsl({hue} 55% {48 + lifetime.start % 3 * 7}%)"
            text = "\n".join([f"{size_text(lifetime.size)} at {lifetime.address:#x}", *lifetime.stack])
            yield (
                f'<rect x="{left}" y="{height - height * end / top:.2f}" width="{max(right - left, 0.5):.2f}" '
                f'height="{max(height * lifetime.size / top, 0.5):.2f}" fill="{colour}">'
                f"<title>{escape(text)}</title></rect>"
            )

    return _chart(timeline, height, top, f'<g class="blocks">{"".join(rectangles())}</g>')


def _peak_table(timeline: Timeline, peak: int) -> str:
    sizes: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for lifetime in timeline.lifetimes:
        if lifetime.start <= peak < lifetime.end:
            sizes[_site(lifetime)] += lifetime.size
            counts[_site(lifetime)] += 1
    rows = (
        f"<tr><td>{size_text(size)}<td>{counts[site]}<td><code>{escape(site)}</code>"
        for site, size in sizes.most_common(_MOST_LISTED)
    )
    return f"<table><tr><th>Size<th>Allocations<th>Made at{''.join(rows)}</table>"


def _section(timeline: Timeline) -> str:
    peak = timeline.in_use.index(max(timeline.in_use))
    count = len(timeline.lifetimes)
    which = f"The largest {_MOST_DRAWN} of {count}" if count > _MOST_DRAWN else f"All {count}"
    return f"""<section><h2>Device {timeline.device}</h2>
<p>Memory in use (blue) and reserved (grey) at each step of the allocator. The peaks are
{size_text(timeline.in_use[peak])} and {size_text(max(timeline.reserved))}.
Out-of-memory errors (red): {len(timeline.failures)}.</p>
{_totals(timeline)}
<h3>Allocations</h3><p>{which}, by address. Those made on one line share a colour.</p>
{_blocks(timeline)}
<pre>Click an allocation to see its stack.</pre>
<h3>Live at the peak, step {peak}</h3>
{_peak_table(timeline, peak)}</section>"""


def render_page(title: str, timelines: list[Timeline]) -> str:
    return _PAGE.format(title=escape(title), sections="\n".join(map(_section, timelines)))

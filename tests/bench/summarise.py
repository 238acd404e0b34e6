#!/usr/bin/env python3
"""Turn the timings that `compare.py --save` wrote into Markdown tables and a chart.

summarise.py timings.json [--chart FILE.svg]
"""

import argparse
import json
import math
import statistics
from dataclasses import dataclass
from pathlib import Path

Timing = dict[str, float]


@dataclass
class Row:
    name: str
    timings: dict[str, Timing]

    @property
    def peers(self) -> dict[str, Timing]:
        return {who: timing for who, timing in self.timings.items() if who != "dslc"}

    @property
    def fastest(self) -> str:
        return min(self.peers, key=lambda who: self.peers[who]["median_s"])

    @property
    def ratio(self) -> float:
        return self.peers[self.fastest]["median_s"] / self.timings["dslc"]["median_s"]


def read_groups(path: Path) -> dict[str, list[Row]]:
    groups = {}
    for group, benchmarks in json.loads(path.read_text()).items():
        rows = [Row(name, timings) for name, timings in benchmarks.items()]
        compared = [row for row in rows if "dslc" in row.timings and row.peers]
        groups[group] = sorted(compared, key=lambda row: -row.ratio)
    return groups


def table(rows: list[Row]) -> str:
    lines = [
        "| Benchmark | dslc, ms | Fastest peer, ms | Ratio | Build, s | JAX's first call, s "
        "| dslc, MB | Leanest peer, MB |",
        "|---|--:|---|--:|--:|--:|--:|--:|",
    ]
    for row in rows:
        ours, best, jax = row.timings["dslc"], row.peers[row.fastest], row.timings.get("jax")
        cells = [
            row.name,
            f"{ours['median_s'] * 1e3:.3g}",
            f"{best['median_s'] * 1e3:.3g} ({row.fastest.split('-')[0]})",
            f"{row.ratio:.2f}",
            f"{ours['first_s']:.2f}",
            f"{jax['first_s']:.2f}" if jax else "",
            f"{ours['peak_kb'] / 1024:.0f}",
            f"{min(peer['peak_kb'] for peer in row.peers.values()) / 1024:.0f}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    mean = statistics.geometric_mean(row.ratio for row in rows)
    return "\n".join([*lines, f"| **Geometric mean** | | | **{mean:.2f}** | | | | |"])


def table_of_peers(rows: list[Row]) -> str:
    """Every contestant's time, for programs that were built elsewhere."""
    contestants = ["dslc", "jax", "torch", "numba"]
    lines = [
        "| Benchmark | dslc | JAX | `torch.compile` | Numba | Ratio |",
        "|---" + "|--:" * 5 + "|",
    ]
    for row in rows:
        times = (row.timings.get(who) for who in contestants)
        cells = [f"{timing['median_s'] * 1e3:.4g}" if timing else "" for timing in times]
        lines.append(f"| {' | '.join([row.name, *cells])} | {row.ratio:.2f} |")
    mean = statistics.geometric_mean(row.ratio for row in rows)
    return "\n".join([*lines, f"| **Geometric mean** | | | | | **{mean:.2f}** |"])


def chart(groups: dict[str, list[Row]]) -> str:
    """A bar for each benchmark, from a ratio of 1, on a logarithmic axis."""
    line, one, per_doubling = 16, 190, 70

    def x_of(ratio: float) -> float:
        return round(one + per_doubling * math.log2(ratio), 1)

    marks, y = [], 2 * line
    for group, rows in groups.items():
        y += line
        marks.append(f'<text x="8" y="{y}" font-weight="bold">{group}</text>')
        for row in rows:
            y += line
            left, right = sorted([one, x_of(row.ratio)])
            marks += [
                f'<text x="20" y="{y}">{row.name}</text>',
                f'<rect x="{left}" y="{y - 10}" width="{right - left:.1f}" height="11" '
                f'fill="{"#2f6fb3" if row.ratio >= 1 else "#c0432f"}"/>',
                f'<text x="{right + 4}" y="{y}">{row.ratio:.1f}</text>',
            ]
    grid = [
        f'<path d="M{x_of(2**k)} 38V{y + 6}" stroke="#ccc"/>'
        f'<text x="{x_of(2**k)}" y="33" text-anchor="middle">{2**k}x</text>'
        for k in range(7)
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{y + line}" '
            'font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            '<text x="8" y="16">Speed of dslc over the fastest of JAX, PyTorch and Numba</text>',
            *grid,
            *marks,
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timings", type=Path)
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    groups = read_groups(options.timings)
    for group, rows in groups.items():
        was_built = rows[0].timings["dslc"]["first_s"]
        print(f"### {group}\n\n{(table if was_built else table_of_peers)(rows)}\n")
    if options.chart:
        options.chart.write_text(chart(groups))


if __name__ == "__main__":
    main()

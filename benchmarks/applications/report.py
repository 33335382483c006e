"""The results as Markdown tables and as a chart."""

import re
from html import escape

from benchmarks.applications.timing import estimate

RIVALS = ("flat venv", "pycds", "PYTHONPYCACHEPREFIX", "precompiled", "stock's second run")
RIVALS += ("zip", "squashfs", "warm local disk", "gc.freeze at exit", "os._exit")


def gap_closed(stock, flat, ours):
    """Return the share of the time between stock and the flat venv that is saved."""

    def total(result):
        return sum(map(result.median, result.runs))

    return (total(stock) - total(ours)) / (total(stock) - total(flat))


def ratio(value, low, high):
    return f"{value:.2f}x" + (f" ({low:.2f} to {high:.2f})" if low < high else "")


def ratio_of(numerators, denominators):
    return ratio(*estimate([[a / b for a, b in zip(numerators, denominators, strict=True)]]))


def table(results):
    stock, flat = results["stock"], results.get("flat venv")
    summaries = ["geometric mean", "until exit", "peak memory", *["gap closed"] * bool(flat)]
    columns = ["", *stock.runs, *summaries, "file calls"]
    rows = [columns, ["---", *["--:"] * (len(columns) - 1)]]
    for name, result in results.items():
        if result is stock:
            cells = [f"{stock.median(program) * 1000:,.0f} ms" for program in stock.runs]
            cells += [""] * len(summaries)
        else:
            cells = [ratio(*result.speedup(stock, [program])) for program in stock.runs]
            cells.append(f"**{ratio(*result.speedup(stock))}**")
            cells.append(ratio(*result.speedup(stock, measure="until_exit")))
            cells.append(f"{1 / result.speedup(stock, measure='memory')[0] - 1:+.1%}")
            cells += [f"{gap_closed(stock, flat, result):.0%}"] if flat else []
        rows.append([name, *cells, f"{result.calls:,}" if result.calls else "not counted"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def sections_in(page):
    """Return the text under each heading of a results page."""
    parts = page.read_text().split("\n## ")[1:] if page.exists() else []
    return dict(part.strip().split("\n\n", 1) for part in parts)


def chart(title, sections):
    """Draw each set-up's geometric means as bars, on a scale of its own."""
    shapes, y = [f'<text x="12" y="24" font-size="15" font-weight="bold">{title}</text>'], 34
    for heading, text in sections.items():
        found = re.findall(r"^\| (.*?) \|.*\*\*([\d.]+)x", text, re.MULTILINE)
        means = {"stock": 1} | {name: float(mean) for name, mean in found}
        y += 24
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">{escape(heading)}</text>')
        for name, mean in means.items():
            y += 19
            width = 440 * mean / max(3.5, *means.values())
            colour = "#9aa4af" if name == "stock" or name in RIVALS else "#1f77d0"
            shapes += [
                f'<text x="184" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="192" y="{y - 12}" width="{width:.0f}" height="15" fill="{colour}"/>',
                f'<text x="{198 + width:.0f}" y="{y}">{mean:.2f}x</text>',
            ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{y + 14}" '
            'font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )

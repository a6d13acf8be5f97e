"""Tables and charts of shares of memcpy."""

import statistics
from pathlib import Path

import matplotlib.pyplot as plt

Times = dict[str, dict[str, float]]  # Seconds, by call and then by engine.

STYLES = {
    "kgen": ("#0b6bcb", "o"),
    "torch.compile": ("#e8710a", "D"),
    "PyTorch eager": ("#8a8a8a", "s"),
    "CuPy": ("#2e9e5b", "^"),
}


def shares(times: Times, engine: str) -> dict[str, float]:
    return {name: row["memcpy"] / row[engine] for name, row in times.items() if engine in row}


def engines_in(times: Times) -> list[str]:
    return [engine for engine in STYLES if shares(times, engine)]


def table(times: Times) -> str:
    """In Markdown. The last column is kgen's speed over that of the call's fastest peer."""
    columns = {engine: shares(times, engine) for engine in engines_in(times)}
    peers = [column for engine, column in columns.items() if engine != "kgen"]
    best = {name: max((peer.get(name, 0) for peer in peers), default=0) for name in times}
    columns["kgen / best peer"] = {n: columns["kgen"][n] / best[n] for n in times if best[n]}

    rows = [["Call", "kgen, us", *columns], ["---"] * (len(columns) + 2)]
    for name, row in times.items():
        cells = (f"{column[name]:.2f}" if name in column else "" for column in columns.values())
        rows.append([name, f"{row['kgen'] * 1e6:.1f}", *cells])
    for label, summary in (("Geometric mean", statistics.geometric_mean), ("Worst", min)):
        cells = (f"{summary(column.values()):.3f}" if column else "" for column in columns.values())
        rows.append([f"**{label}**", "", *cells])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def chart(times: Times, title: str, path: Path) -> None:
    names = list(times)
    plt.rcParams.update({"svg.fonttype": "none", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8, 1.3 + 0.19 * len(names)), layout="constrained")
    for engine in engines_in(times):
        colour, marker = STYLES[engine]
        column = shares(times, engine)
        rows = [names.index(name) for name in column]
        layer = 4 if engine == "kgen" else 3
        axes.scatter(column.values(), rows, 26, colour, marker=marker, label=engine, zorder=layer)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Share of memcpy speed", xlim=(0, None), ylim=(len(names), -1), title=title)
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(STYLES), frameon=False)
    figure.savefig(path, metadata={"Date": None})

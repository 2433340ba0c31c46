"""anycl's speed over each peer's, with geometric means and lowest values."""

import statistics
from collections import defaultdict
from typing import Any

# Each measure's name, and its key in a contestant's results.
MEASURES = {
    "warm": "seconds",
    "first, empty caches": "cold_seconds",
    "first, full caches": "cached_seconds",
}
FASTER_OPENCL = "faster of tinygrad and opencv"


def ratios(results: dict[str, dict[str, Any]]) -> dict[tuple[str, str], float]:
    """Returns the ratios of one case, by peer and measure. Above 1, anycl is faster."""
    ours, found = results.get("anycl", {}), {}
    for measure, key in MEASURES.items():
        for peer, theirs in results.items():
            # PyTorch's inputs and outputs stay on the device. The other peers' are host arrays.
            our_key = "device_seconds" if peer == "torch" else key
            if peer != "anycl" and key in theirs and our_key in ours:
                found[peer, measure] = theirs[key] / ours[our_key]
        both = [found[it, measure] for it in ("tinygrad", "opencv") if (it, measure) in found]
        if both:
            found[FASTER_OPENCL, measure] = min(both)
    return found


def summaries(cases: list[dict[str, Any]]) -> list[dict[str, Any]]:
    groups: dict[tuple[str, int, str, str], dict[str, float]] = defaultdict(dict)
    for case in cases:
        for (peer, measure), ratio in ratios(case["results"]).items():
            groups[case["type"], case["batch"], peer, measure][case["model"]] = ratio
    return [
        dict(zip(("type", "batch", "peer", "measure"), group))
        | {
            "ratios": by_model,
            "geometric_mean": statistics.geometric_mean(by_model.values()),
            "lowest": min(by_model.values()),
        }
        for group, by_model in sorted(groups.items())
    ]


def table(rows: list[dict[str, Any]], models: list[str]) -> str:
    """A dash marks a model for which one of the two failed, and which the mean leaves out."""
    lines = [f"{'':66}" + "".join(f"{name:>12}" for name in [*models, "mean", "lowest"])]
    for row in rows:
        values = [*map(row["ratios"].get, models), row["geometric_mean"], row["lowest"]]
        cells = "".join(f"{'-':>12}" if value is None else f"{value:12.2f}" for value in values)
        title = f"{row['type']}, batch {row['batch']}, {row['peer']}, {row['measure']}"
        lines.append(f"{title:66}{cells}")
    return "\n".join(lines)

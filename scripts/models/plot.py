#!/usr/bin/env python3
"""Draws the reports of race.py as one SVG chart, beside PyTorch and ONNX Runtime. It needs matplotlib."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

MODELS = {
    "resnet50": "ResNet-50",
    "mobilenetv2": "MobileNetV2",
    "yolo": "YOLO",
    "vit": "ViT-B/16",
    "minilm": "MiniLM",
}
PEERS = {"torch": "PyTorch", "onnxruntime": "ONNX Runtime"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chart", type=Path)
    parser.add_argument("reports", type=Path, nargs="+", help="files from race.py --json")
    arguments = parser.parse_args()
    reports = [json.loads(path.read_text()) for path in arguments.reports]
    rows = [
        (report["device"], row)
        for report in reports
        for row in report["summaries"]
        if row["peer"] in PEERS and row["measure"] == "warm"
    ]
    plt.rcParams.update({"svg.fonttype": "none", "text.parse_math": False, "font.size": 9})
    figure, panels = plt.subplots(
        1,
        len(rows),
        sharex=True,
        sharey=True,
        squeeze=False,
        figsize=(10, 2.6),
        layout="constrained",
    )
    for panel, (device, row) in zip(panels[0], rows):
        names = [MODELS[model] for model in row["ratios"]]
        panel.bar_label(
            panel.barh(names, row["ratios"].values(), color="#0072b2"),
            fmt=" %.2f",
            label_type="center",
            color="white",
        )
        panel.axvline(1, color="#1f2328", linewidth=1, zorder=0)
        title = f"{row['type']}, batch {row['batch']}\nbeside {PEERS[row['peer']]}"
        panel.set_title(f"{device}\n{title}", fontsize=9)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0][0].invert_yaxis()
    figure.supxlabel(
        "anycl's speed over the other runtime's. Above 1, anycl is faster.", fontsize=9
    )
    figure.savefig(arguments.chart, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()

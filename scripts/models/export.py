#!/usr/bin/env python3
"""Exports well-known networks to ONNX, with inputs and with ONNX Runtime's outputs.

The weights are random and seeded, so nothing is downloaded. A model that is already in the folder
is left as it is. This needs PyTorch, torchvision, timm, transformers, onnxscript and onnxruntime.
"""

import argparse
import traceback
import warnings
from pathlib import Path

import torch
from architectures import ARCHITECTURES, Network, build
from cases import TOLERANCE, Case, error

# What each exporter adds to a file's name, and the opset that it writes.
EXPORTERS = {"torchscript": ("", 17), "dynamo": ("-dynamo", 20), "dynamo23": ("-dynamo23", 23)}


def export(network: Network, exporter: str, file: Path) -> None:
    # An axis of size one would be taken for a constant.
    example = network.inputs(2)
    axes = dict(enumerate(network.free_axes))
    free: dict[str, object]
    if exporter == "torchscript":
        free = {"dynamic_axes": dict.fromkeys([*example, *network.outputs], axes)}
    else:
        free = {"dynamic_shapes": (axes,) * len(example)}
    torch.onnx.export(
        network.module,
        tuple(map(torch.from_numpy, example.values())),
        file,
        input_names=list(example),
        output_names=list(network.outputs),
        opset_version=EXPORTERS[exporter][1],
        dynamo=exporter != "torchscript",
        verbose=False,
        **free,
    )


def write_case(network: Network, batch: int, case: Case) -> None:
    inputs = network.inputs(batch)
    case.save(inputs)
    # The first few items are enough to show that the file means the same as the module.
    results = network.module(*(torch.from_numpy(x[:3]) for x in inputs.values()))
    results = [each.numpy() for each in (results if isinstance(results, tuple) else [results])]
    difference = error([y[:3] for y in case.outputs()], results)
    if difference > TOLERANCE["f32"]:
        case.file("out0").unlink()
        raise ValueError(f"ONNX Runtime differs from PyTorch by {difference:.1e}")
    largest = abs(results[0]).max()
    print(f"{case.name}: outputs up to {largest:.3g}, {difference:.0e} from PyTorch", flush=True)


def write_model(name: str, exporter: str, arguments: argparse.Namespace) -> None:
    file = arguments.folder / f"{name}{EXPORTERS[exporter][0]}.onnx"
    plain = Case(file, file.stem)
    cases = {plain: 3 if arguments.tiny else 1}
    cases |= {Case(file, f"{file.stem}@{batch}"): batch for batch in arguments.batches}
    missing = [case for case in cases if not case.exists()]
    if missing:
        network = build(name, arguments.tiny)
        if plain in missing:
            export(network, exporter, file)
        for case in missing:
            write_case(network, cases[case], case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", choices=ARCHITECTURES, default=ARCHITECTURES)
    parser.add_argument("--exporters", nargs="+", choices=EXPORTERS, default=EXPORTERS)
    parser.add_argument("--tiny", action="store_true", help="few and narrow layers, at batch 3")
    parser.add_argument("--batches", nargs="+", type=int, default=[], help="for further cases")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    failed = []
    for exporter in arguments.exporters:
        for name in arguments.models:
            try:
                write_model(name, exporter, arguments)
            except Exception:  # noqa: BLE001
                traceback.print_exc()
                failed.append(f"{name} by {exporter}")
    if failed:
        raise SystemExit(f"not exported: {', '.join(failed)}")


if __name__ == "__main__":
    main()

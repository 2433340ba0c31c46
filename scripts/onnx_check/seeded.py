"""Seeded cases, which try the settings that ONNX's tests do not. ONNX Runtime gives the answers."""

import zlib
from collections.abc import Iterator

import numpy as np
import onnxruntime

from .builder import Builder
from .cases import Array, Case
from .kinds import KINDS


def answers(case: Case) -> list[Array] | None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(case.model.SerializeToString(), options)
        return [np.asarray(output) for output in session.run(None, case.inputs)]
    except Exception:  # noqa: BLE001, since its errors have no other class in common
        return None


def cases(match: str, seeds: range) -> Iterator[Case]:
    """For each kind and seed, a case and a damaged copy, which only must not panic."""
    onnxruntime.set_default_logger_severity(4)
    for kind in (kind for kind in KINDS if match in kind.__name__):
        for seed in seeds:
            builder = Builder(zlib.crc32(f"{kind.__name__} {seed}".encode()))
            kind(builder)
            name = f"{kind.__name__} {seed} ({builder.nodes[-1].op_type})"
            case = Case(name, builder.model(), dict(builder.inputs), None, 1e-4, 0, builder.slack)
            case.outputs = answers(case)
            if case.outputs:
                if any(it.dtype == np.float16 for it in case.outputs):
                    case.rtol = 4e-3
                floats = [it[np.isfinite(it)] for it in case.outputs if it.dtype.kind == "f"]
                usual = [float(np.median(np.abs(it))) for it in floats if it.size]
                case.atol = case.rtol * max([0.1, *usual])
            yield case
            builder.damage()
            yield Case(f"damaged {name}", builder.model(), builder.inputs, None, 0, 0)

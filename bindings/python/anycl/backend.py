"""anycl as a backend for ONNX's test runner: `onnx.backend.test.BackendTest(anycl.backend)`.

It needs the package `onnx`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from ._session import InferenceSession

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


class BackendRep(base.BackendRep):
    """A model that is ready to run."""

    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Runs it on one array, a sequence of them in the model's order, or a dict."""
        if not isinstance(inputs, Mapping):
            names = [port.name for port in self.session.get_inputs()]
            arrays = [inputs] if isinstance(inputs, np.ndarray) else list(inputs)
            if len(arrays) != len(names):
                raise ValueError(f"the model takes the inputs {names}, not {len(arrays)} arrays")
            inputs = dict(zip(names, arrays, strict=True))
        names = [port.name for port in self.session.get_outputs()]
        return base.namedtupledict("Outputs", names)(*self.session.run(None, inputs))


class Backend(base.Backend):
    """Runs models on anycl's default device, which the runner calls "CPU"."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Whether this is "CPU"."""
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Reads a `ModelProto`, its bytes or its path."""
        if not cls.supports_device(device):
            raise ValueError(f'the device is "CPU", not {device!r}: ANYCL_DEVICE chooses a GPU')
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        return BackendRep(InferenceSession(source))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node. `opset_version` may name the version of its operator."""
        helper = onnx.helper
        feed = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        version = kwargs.get("opset_version") or onnx.defs.get_schema(node.op_type).since_version
        opsets = [helper.make_opsetid("", version)]
        graph = helper.make_graph([node], "node", ports, outputs)
        return cls.prepare(helper.make_model(graph, opset_imports=opsets), device).run(feed)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device

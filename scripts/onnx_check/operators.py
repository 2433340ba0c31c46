"""ONNX's own tests of its operators."""

from collections.abc import Iterator

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests

from .cases import Case

RANDOM = ("test_bernoulli", "test_training_dropout")


def cases() -> Iterator[Case]:
    """The tests whose values are all tensors, and not random."""
    for test in load_model_tests(kind="node"):
        [data] = test.data_sets
        inputs, outputs = (
            [numpy_helper.to_array(it) if isinstance(it, TensorProto) else it for it in values]
            for values in data
        )
        is_plain = all(isinstance(it, (np.ndarray, np.generic)) for it in inputs + outputs)
        if is_plain and ("zero_ratio" in test.name or not test.name.startswith(RANDOM)):
            named = {port.name: np.asarray(it) for port, it in zip(test.model.graph.input, inputs)}
            wanted = [np.asarray(it) for it in outputs]
            yield Case(test.name, test.model, named, wanted, test.rtol, test.atol)

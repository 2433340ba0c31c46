"""Builds a model and its inputs from a seed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from .cases import Array


class Builder:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.opset = 23
        self.nodes: list[Any] = []
        self.inputs: dict[str, Array] = {}
        self.constants: dict[str, Array] = {}
        # The most by which an integer output may differ, where it depends on rounding.
        self.slack = 0

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def flag(self) -> int:
        return self.between(0, 1)

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def several(self, count: int, low: int, high: int) -> list[int]:
        return [self.between(low, high) for _ in range(count)]

    def shape(self, rank: int) -> list[int]:
        """Half of the shapes are large enough for the host to hand them to rten."""
        shape = self.several(rank, 1, 5)
        while rank and self.rng.random() < 0.95 and np.prod(shape) < 600:
            shape[self.between(0, rank - 1)] += self.between(2, 9) * max(1, 5 - rank) ** 2
            if self.rng.random() < 0.1:
                break
        return shape

    def axes(self, rank: int, count: int | None = None) -> list[int]:
        """Distinct axes, some of which count from the end if the opset allows."""
        axes = self.rng.permutation(rank)[: self.between(1, rank) if count is None else count]
        return [int(axis) - rank * self.flag() * (self.opset >= 11) for axis in axes]

    def narrowed(self, shape: Sequence[int]) -> list[int]:
        """A shape that broadcasts to this one."""
        return [self.pick(1, size, size) for size in shape[self.between(0, len(shape)) :]]

    def values(self, shape: Sequence[int], dtype: str = "f4", odd: bool = False) -> Array:
        """Random values. `odd` ones may be huge integers, or zeros, infinities and NaNs."""
        if dtype == "?":
            return np.asarray(self.rng.random(shape) < 0.5)
        if dtype[0] == "f":
            values = np.asarray(self.rng.normal(size=shape), dtype)
            for value in (0, 30, -100, np.inf, -np.inf, np.nan) if odd and values.size else ():
                if self.flag():
                    values.flat[self.between(0, values.size - 1)] = value
            return values
        info = np.iinfo(dtype)
        low, high = (info.min, info.max) if odd or info.bits == 8 else (max(info.min, -9), 9)
        return np.asarray(self.rng.integers(low, high, shape, dtype, endpoint=True))

    def node(self, op: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> str:
        """Adds a node, and gives its first output's name. An input is a name or else a value."""
        names = []
        for value in inputs:
            if value is None or isinstance(value, str):
                names.append(value or "")
                continue
            names.append(f"in{len(self.inputs) + len(self.constants)}")
            is_constant = self.inputs and self.rng.random() < 0.7
            array = np.asarray(value, np.int64 if isinstance(value, (int, list)) else None)
            (self.constants if is_constant else self.inputs)[names[-1]] = array
        while names and not names[-1]:
            names.pop()
        made = [f"out{len(self.nodes)}_{at}" for at in range(outputs)]
        self.nodes.append(helper.make_node(op, names, made, **attributes))
        return made[0]

    def model(self) -> Any:
        """The outputs are the values that no node reads."""
        read = {name for node in self.nodes for name in node.input}
        outputs = [name for node in self.nodes for name in node.output if name not in read]
        graph = helper.make_graph(
            self.nodes,
            "seeded",
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(it.dtype), None)
                for name, it in self.inputs.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(it, name) for name, it in self.constants.items()],
        )
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def damage(self) -> None:
        """Spoils one attribute, input or shape, so that the model is most likely invalid."""
        wild = self.pick(-(2**63), -7, -1, 0, 1, 2, 3, 40, 2**40, 2**63 - 1)
        node = self.pick(*self.nodes)
        arrays = self.pick(self.inputs, self.constants or self.inputs)
        name = self.pick(*arrays)
        array = arrays[name].copy()
        match self.between(0, 5):
            case 0 | 1 if node.attribute:
                attribute = self.pick(*node.attribute)
                if attribute.ints:
                    attribute.ints[self.between(0, len(attribute.ints) - 1)] = wild
                elif attribute.HasField("i"):
                    attribute.i = wild
                else:
                    node.attribute.remove(attribute)
            case 2:
                del node.input[self.between(0, len(node.input) - 1)]
            case 3 | 4 if array.dtype == np.int64 and array.size:
                array.flat[self.between(0, array.size - 1)] = wild
            case 3:
                array = array.astype(self.pick("f4", "f2", "i8", "u1", "?"))
            case _:
                shape = list(array.shape)
                at = self.between(0, len(shape))
                shape[at : at + self.pick(1, 1, 0, 9)] = self.pick([], [0], [0], [1], [2])
                array = np.resize(array, shape)
        arrays[name] = array

"""A network in PyTorch at its best: batch norm folded, convolutions fused, and as a CUDA graph."""

import copy
import operator
from collections.abc import Callable, Iterator

import torch
from architectures import build
from cases import Array
from torch import Tensor, fx, nn
from torch.fx.experimental.optimization import fuse
from torch.nn import functional


class FusedConvolution(nn.Module):
    """A convolution with its bias, a residual if there is one, and ReLU, in one call of cuDNN."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        layer = self.layer
        rest = (layer.bias, layer.stride, layer.padding, layer.dilation, layer.groups)
        if not x.is_cuda:
            y = functional.conv2d(x, layer.weight, *rest)
            return (y if residual is None else y + residual).relu()
        if residual is None:
            return torch.cudnn_convolution_relu(x, layer.weight, *rest)
        return torch.cudnn_convolution_add_relu(x, layer.weight, residual, 1, *rest)


def fuse_relus(module: fx.GraphModule) -> bool:
    """Puts in a FusedConvolution wherever one fits, and tells whether one did."""

    def calls(node: fx.Node, kind: type) -> bool:
        return node.op == "call_module" and type(module.get_submodule(node.target)) is kind

    for node in [node for node in module.graph.nodes if calls(node, nn.Identity)]:
        node.replace_all_uses_with(node.args[0])
        module.graph.erase_node(node)
    fused = False
    for relu in [node for node in module.graph.nodes if calls(node, nn.ReLU)]:
        source = relu.args[0]
        is_sum = source.target in (operator.add, operator.iadd)
        layer, *residual = source.args if is_sum else [source]
        if calls(layer, nn.Conv2d) and len(layer.users) == len(source.users) == 1:
            name = f"fused_{layer.name}"
            module.add_submodule(name, FusedConvolution(module.get_submodule(layer.target)))
            relu.target, relu.args = name, (layer.args[0], *residual)
            for node in dict.fromkeys([source, layer]):
                module.graph.erase_node(node)
            fused = True
    module.recompile()
    return fused


def variants(module: nn.Module, element: str) -> Iterator[tuple[str, nn.Module, bool]]:
    """Yields each way to run the network that may be the fastest, and whether it is channels-last."""
    if not any(isinstance(layer, nn.BatchNorm2d) for layer in module.modules()):
        yield "attention by SDPA", module, False
        return
    forms = {"unfused": fuse(module), "fused": fuse(module)}
    if not fuse_relus(forms["fused"]):
        del forms["fused"]
    for form, folded in forms.items():
        yield f"{form}, channels-last", folded, True
        # Without matrix units, cuDNN is often faster in the plain order.
        if element == "f32":
            yield f"{form}, NCHW", folded, False


def captured(call: Callable[[], list[Tensor]]) -> Callable[[], list[Tensor]]:
    """Returns a function that replays the call as a CUDA graph, and waits for it."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            call()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = call()

    # The graph does not keep the weights and the inputs alive, so this holds on to the call.
    def replay(_: object = call) -> list[Tensor]:
        graph.replay()
        torch.cuda.synchronize()
        return outputs

    return replay


class Peer:
    """As in anycl, inputs and outputs have the file's types and order, whatever is used between."""

    def __init__(self, name: str, tiny: bool, device: str) -> None:
        torch.set_grad_enabled(False)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        self.network, self.device = build(name, tiny), device

    def prepare(
        self, module: nn.Module, channels_last: bool, element: str, arrays: dict[str, Array]
    ) -> Callable[[], list[Tensor]]:
        dtype = torch.float16 if element == "f16" else torch.float32
        layout = {"memory_format": torch.channels_last} if channels_last else {}
        module = copy.deepcopy(module).to(self.device, dtype, **layout)
        names = self.network.inputs(1)
        inputs = {name: torch.from_numpy(arrays[name]).to(self.device) for name in names}

        def argument(name: str, x: Tensor) -> Tensor:
            # The transformers library takes a mask of four axes as it is. It would look at the
            # values of any other, which a CUDA graph cannot do.
            if name == "attention_mask":
                return x.bool()[:, None, None, :]
            return x.to(dtype, **layout) if x.is_floating_point() else x

        def call() -> list[Tensor]:
            result = module(*(argument(name, x) for name, x in inputs.items()))
            return [y.float() for y in (result if isinstance(result, tuple) else [result])]

        return captured(call) if self.device == "cuda" else call

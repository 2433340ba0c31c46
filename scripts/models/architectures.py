"""Well-known networks as PyTorch modules with seeded random weights, at full size or tiny."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from cases import Array, tokens
from detector import Detector
from torch import Tensor, nn


@dataclass
class Network:
    module: nn.Module
    # Returns the inputs for a batch of this size.
    inputs: Callable[[int], dict[str, Array]]
    # The names of the leading axes of every input, which stay free in the file.
    free_axes: tuple[str, ...] = ("batch",)
    outputs: tuple[str, ...] = ("output",)


def noise(name: str, *shape: int) -> Callable[[int], dict[str, Array]]:
    return lambda batch: {
        name: np.random.default_rng(1).standard_normal((batch, *shape), np.float32)
    }


def classifier(module: nn.Module, tiny: bool) -> Network:
    side = 64 if tiny else 224
    return Network(module, noise("input", 3, side, side))


class FirstOutput(nn.Module):
    """Gives a model of the transformers library plain arguments and one plain result."""

    def __init__(self, model: nn.Module, *names: str) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, x: Tensor, y: Tensor | None = None, z: Tensor | None = None) -> Tensor:
        return self.model(**dict(zip(self.names, (x, y, z))))[0]


def text_model(model: nn.Module, tiny: bool, *names: str) -> Network:
    def inputs(batch: int) -> dict[str, Array]:
        sentences = tokens(batch, 13 if tiny else 128, model.config.vocab_size)
        sentences["position_ids"] = np.indices(sentences["input_ids"].shape)[1]
        return {name: sentences[name] for name in names}

    return Network(FirstOutput(model, *names), inputs, ("batch", "sequence"))


# Each function imports its own library, because these take seconds to load.


def resnet50(tiny: bool) -> Network:
    from timm import create_model

    sizes = {"layers": (1, 2, 1, 1), "channels": (8, 16, 24, 32), "num_classes": 10}
    return classifier(create_model("resnet50", **(sizes if tiny else {})), tiny)


def mobilenetv2(tiny: bool) -> Network:
    from torchvision.models import mobilenet_v2

    stages = [[1, 16, 1, 1], [6, 24, 2, 2], [6, 32, 2, 2], [6, 64, 1, 2]]
    sizes = {"width_mult": 0.5, "inverted_residual_setting": stages, "num_classes": 10}
    return classifier(mobilenet_v2(**(sizes if tiny else {})), tiny)


def mobilenetv3(tiny: bool) -> Network:
    from torchvision.models import mobilenet_v3_large, mobilenet_v3_small

    module = mobilenet_v3_small(width_mult=0.35, num_classes=10) if tiny else mobilenet_v3_large()
    return classifier(module, tiny)


def efficientnet(tiny: bool) -> Network:
    from torchvision.models.efficientnet import EfficientNet, MBConvConfig, efficientnet_b0

    stages = [(1, 3, 1, 16, 8, 1), (6, 3, 2, 8, 16, 2), (6, 5, 2, 16, 24, 2), (6, 3, 2, 24, 32, 1)]
    small = EfficientNet([MBConvConfig(*stage) for stage in stages], 0.0, num_classes=10)
    return classifier(small if tiny else efficientnet_b0(), tiny)


def yolo(tiny: bool) -> Network:
    width, classes, side = (4, 5, 96) if tiny else (16, 80, 640)
    module = Detector(width, classes, side)
    return Network(module, noise("input", 3, side, side), outputs=("boxes", "scores"))


def vit(tiny: bool) -> Network:
    from timm import create_model

    sizes = {"img_size": 64, "embed_dim": 48, "depth": 2, "num_heads": 3, "num_classes": 10}
    return classifier(create_model("vit_base_patch16_224", **(sizes if tiny else {})), tiny)


def minilm(tiny: bool) -> Network:
    from transformers import BertConfig, BertModel

    vocabulary, width, layers, heads = (200, 48, 2, 3) if tiny else (30522, 384, 6, 12)
    config = BertConfig(
        vocab_size=vocabulary,
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        intermediate_size=4 * width,
        use_cache=False,
    )
    model = BertModel(config, add_pooling_layer=False)
    return text_model(model, tiny, "input_ids", "attention_mask", "token_type_ids")


def whisper(tiny: bool) -> Network:
    from transformers import WhisperConfig
    from transformers.models.whisper.modeling_whisper import WhisperEncoder

    width, layers, heads, positions = (48, 2, 3, 50) if tiny else (384, 4, 6, 1500)
    config = WhisperConfig(
        d_model=width,
        encoder_layers=layers,
        encoder_attention_heads=heads,
        encoder_ffn_dim=4 * width,
        max_source_positions=positions,
    )
    config._attn_implementation = "sdpa"
    module = FirstOutput(WhisperEncoder(config), "input_features")
    return Network(module, noise("input_features", config.num_mel_bins, 2 * positions))


def gpt2(tiny: bool) -> Network:
    from transformers import GPT2Config, GPT2LMHeadModel

    sizes = {"vocab_size": 200, "n_embd": 48, "n_layer": 2, "n_head": 3}
    config = GPT2Config(use_cache=False, bos_token_id=0, eos_token_id=0, **(sizes if tiny else {}))
    return text_model(GPT2LMHeadModel(config), tiny, "input_ids", "attention_mask")


def llama(tiny: bool) -> Network:
    from transformers import LlamaConfig, LlamaForCausalLM

    vocabulary, width, layers, heads = (200, 64, 2, 4) if tiny else (32000, 512, 8, 8)
    config = LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=heads // 2,
        intermediate_size=width * 11 // 4,
        use_cache=False,
    )
    # Without the positions as an input, the file of opset 23 is valid only at batch 1.
    return text_model(LlamaForCausalLM(config), tiny, "input_ids", "attention_mask", "position_ids")


ARCHITECTURES = {
    make.__name__: make
    for make in (
        *(resnet50, mobilenetv2, mobilenetv3, efficientnet, yolo),
        *(vit, minilm, whisper, gpt2, llama),
    )
}


def randomise(module: nn.Module) -> None:
    """Gives every layer a gain near one, and biases that are not zero."""
    random = np.random.default_rng(0)
    for name, parameter in module.named_parameters():
        values = torch.from_numpy(random.standard_normal(tuple(parameter.shape), np.float32))
        if parameter.dim() > 1:
            parameter.copy_(values / parameter[0].numel() ** 0.5)
        else:
            parameter.copy_(values / 10 + name.endswith("weight"))


def calibrate(norm: nn.Module, arguments: tuple[Tensor, ...]) -> None:
    """Sets a batch norm's statistics so that its outputs have a size near one.

    They are kept mostly above zero. If they were centred, a deep random network would be chaotic,
    and magnify rounding errors far more than a trained one does.
    """
    norm.weight.mul_(0.6)
    norm.bias.add_(0.3)
    x = arguments[0].transpose(0, 1).flatten(1)
    norm.running_mean.copy_(x.mean(1) / 2)
    squares = (x - norm.running_mean[:, None]).square().mean(1)
    norm.running_var.copy_((squares + squares.mean()) / 2)


def build(name: str, tiny: bool) -> Network:
    network = ARCHITECTURES[name](tiny)
    module = network.module.eval().requires_grad_(False)
    randomise(module)
    norms = [layer for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]
    if norms:
        hooks = [norm.register_forward_pre_hook(calibrate) for norm in norms]
        module(*map(torch.from_numpy, network.inputs(2).values()))
        for hook in hooks:
            hook.remove()
    return network

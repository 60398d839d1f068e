"""Architectures beyond those of models.py, in small configurations with random weights."""

from collections.abc import Callable

import torch
import torchvision
import transformers
from torch import Tensor, nn

import models
from models import Inputs, Spec


class Named(nn.Module):
    """Gives a transformers model positional inputs, and one field of its result as output."""

    def __init__(self, model: nn.Module, names: list[str], field: str) -> None:
        super().__init__()
        self.model = model
        self.names = names
        self.field = field

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(**dict(zip(self.names, inputs, strict=True)))[self.field]


def pixels(batch: int) -> Inputs:
    return {"pixel_values": torch.randn(batch, 3, 64, 64)}


def text(batch: int) -> Inputs:
    return models.tokens(batch, 16)


def text_pair(batch: int) -> Inputs:
    return {**text(batch), "decoder_input_ids": torch.randint(models.VOCAB, (batch, 5))}


def audio(batch: int) -> Inputs:
    return {"input_values": torch.randn(batch, 800)}


def from_torchvision(build: Callable[[], nn.Module]) -> Spec:
    return Spec(build, pixels, ("y",), batch=2)


def from_transformers(
    kind: str, inputs: Callable[[int], Inputs], field: str = "logits", /, **settings: object
) -> Spec:
    def build() -> nn.Module:
        model = getattr(transformers, kind)
        return Named(model(model.config_class(**settings)), list(inputs(1)), field)

    return Spec(build, inputs, ("y",), batch=2)


class Segmenter(nn.Module):
    """Lite R-ASPP, whose result is a dictionary."""

    def __init__(self) -> None:
        super().__init__()
        self.model = torchvision.models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)

    def forward(self, x: Tensor) -> Tensor:
        return self.model(x)["out"]


def swin() -> nn.Module:
    return torchvision.models.SwinTransformer([4, 4], 24, [2, 2], [2, 4], [7, 7], num_classes=10)


def convnext() -> nn.Module:
    stage = torchvision.models.convnext.CNBlockConfig
    return torchvision.models.ConvNeXt([stage(24, 48, 1), stage(48, None, 2)], layer_scale=1.0)


def shufflenet() -> nn.Module:
    return torchvision.models.ShuffleNetV2([2, 2, 2], [24, 48, 96, 192, 256])


SMALL = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 96}

SPECS: dict[str, Spec] = {
    "convnext": from_torchvision(convnext),
    "lraspp": from_torchvision(Segmenter),
    "shufflenet_v2": from_torchvision(shufflenet),
    "swin": from_torchvision(swin),
    "deberta_v2": from_transformers(
        "DebertaV2Model",
        text,
        "last_hidden_state",
        vocab_size=models.VOCAB,
        relative_attention=True,
        position_buckets=8,
        pos_att_type=["p2c", "c2p"],
        **SMALL,
    ),
    "falcon": from_transformers(
        "FalconForCausalLM",
        text,
        vocab_size=models.VOCAB,
        multi_query=False,
        use_cache=False,
        **SMALL,
    ),
    "segformer": from_transformers(
        "SegformerForSemanticSegmentation", pixels, depths=[1, 1, 1, 1], decoder_hidden_size=32
    ),
    "t5": from_transformers(
        "T5ForConditionalGeneration",
        text_pair,
        vocab_size=models.VOCAB,
        d_model=64,
        d_kv=16,
        d_ff=96,
        num_layers=2,
        num_heads=4,
        attn_implementation="eager",
        use_cache=False,
    ),
    "wav2vec2": from_transformers(
        "Wav2Vec2ForCTC", audio, conv_dim=[32, 32], conv_stride=[5, 2], conv_kernel=[10, 3], **SMALL
    ),
    "yolos": from_transformers(
        "YolosForObjectDetection", pixels, "pred_boxes", image_size=[96, 128], num_detection_tokens=5, **SMALL
    ),
}

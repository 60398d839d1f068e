"""Published models, and our exports of them. ONNX Runtime gives the expected outputs."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import torchvision
import transformers
from huggingface_hub import hf_hub_download
from onnx import numpy_helper
from torch import Tensor, nn

import models
from backend_folder import Arrays, Peer, write_data_set, write_tolerance
from export_models import LEGACY, write_model
from wild_architectures import Named

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"


def record(folder: Path, feeds: Iterable[Arrays], atol: float) -> None:
    peer = Peer(folder / "model.onnx")
    for number, inputs in enumerate(feeds):
        write_data_set(folder, number, inputs, peer.run(inputs))
    write_tolerance(folder, 1e-3, atol)


def random_weight(shape: list[int], is_factor: bool, random: Any) -> Any:
    """Values that keep activations near 1 from layer to layer."""
    unit = random.random(shape, np.float32) - np.float32(0.5)
    if len(shape) == 1:
        return 1 + unit / 2 if is_factor else unit / 5
    fan_in = unit.size // next(size for size in shape if size > 1)
    return unit * np.float32((18 / fan_in) ** 0.5)


def light(path: Path, folder: Path) -> None:
    """The file fills each weight with one value. Draw them instead, and stop at the logits."""
    random = np.random.default_rng(models.SEED)
    model = onnx.load(path)
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    norms = [node for node in graph.node if node.op_type == "BatchNormalization"]
    factors = {node.input[slot] for node in norms for slot in (1, 4)}
    factors |= {node.input[0] for node in graph.node if node.op_type == "Unsqueeze"}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        name, shape = node.output[0], numpy_helper.to_array(stored[node.input[0]]).tolist()
        graph.initializer.append(numpy_helper.from_array(random_weight(shape, name in factors, random), name))
        graph.node.remove(node)
    if graph.node[-1].op_type == "Softmax":
        graph.output[0].name = graph.node.pop().input[0]
    model.ir_version = 4  # The first in which an initializer need not be an input.
    onnx.save(model, folder / "model.onnx")

    (image,) = (value.name for value in graph.input if value.name not in stored)
    inputs = {image: random.standard_normal((1, 3, 224, 224), np.float32)}
    outputs = Peer(folder / "model.onnx").run(inputs)
    write_data_set(folder, 0, inputs, outputs)
    write_tolerance(folder, 1e-3, 1e-5 * float(np.abs(outputs[graph.output[0].name]).max()))


def minilm(file: str, atol: float, folder: Path) -> None:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", file), folder / "model.onnx")
    feeds = []
    for batch, length in ((1, 1), (1, 128), (3, 17), (8, 40)):
        inputs = {name: tensor.numpy() for name, tensor in models.tokens(batch, length).items()}
        feeds.append({**inputs, "token_type_ids": np.zeros((batch, length), np.int64)})
    record(folder, feeds, atol)


class CachedDecoder(nn.Module):
    """Takes and returns the key-value cache as tensors, two for each layer."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(input_ids=input_ids, attention_mask=attention_mask, past_key_values=cache).logits
        return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))


def distilgpt2(folder: Path) -> None:
    """A prompt with an empty cache, and then greedy steps that each read the cache of the one before."""
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    config = model.config
    slots = [f"{layer}.{part}" for layer in range(config.n_layer) for part in ("key", "value")]

    def cache(length: int) -> models.Inputs:
        shape = (1, config.n_head, length, config.n_embd // config.n_head)
        return {f"past.{slot}": torch.zeros(shape) for slot in slots}

    prompt = torch.tensor([[464, 3139, 286, 4881, 318]])
    example = {"input_ids": prompt, "attention_mask": torch.ones(1, 8, dtype=torch.int64), **cache(3)}
    axes = {"input_ids": {1: "new"}, "attention_mask": {1: "all"}, **{name: {2: "past"} for name in cache(0)}}
    names = ["logits", *(f"present.{slot}" for slot in slots)]
    write_model(folder, CachedDecoder(model).eval(), example, output_names=names, dynamic_axes=axes, **LEGACY)

    peer = Peer(folder / "model.onnx")
    tokens, past = prompt.numpy(), {name: tensor.numpy() for name, tensor in cache(0).items()}
    for step in range(3):
        mask = np.ones((1, prompt.shape[1] + step), np.int64)
        inputs = {"input_ids": tokens, "attention_mask": mask, **past}
        outputs = peer.run(inputs)
        write_data_set(folder, step, inputs, outputs)
        tokens = outputs["logits"][:, -1:].argmax(-1)
        past = {f"past.{slot}": outputs[f"present.{slot}"] for slot in slots}
    write_tolerance(folder, 1e-3, 1e-4)


def export_and_record(folder: Path, model: nn.Module, inputs: models.Inputs, atol: float) -> None:
    write_model(folder, model.eval(), inputs, **LEGACY)
    record(folder, [{name: tensor.numpy() for name, tensor in inputs.items()}], atol)


def whisper(folder: Path) -> None:
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    model.config.use_cache = False
    inputs = {
        "input_features": torch.randn(1, 80, 3000) / 2,
        "decoder_input_ids": torch.tensor([[50258, 50259, 50359, 50363]]),
        "decoder_attention_mask": torch.ones(1, 4, dtype=torch.int64),
    }
    export_and_record(folder, Named(model, list(inputs), "logits"), inputs, 1e-3)


def faster_rcnn(folder: Path) -> None:
    """The whole detector with random weights, from resizing the image to suppressing boxes."""
    model = torchvision.models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights_backbone=None, num_classes=4, min_size=160, rpn_post_nms_top_n_test=20
    )
    models.perturb(model.backbone, models.Spec(nn.Identity, models.images, ()))
    export_and_record(folder, model, {"images": torch.rand(1, 3, 120, 150)}, 1e-3)

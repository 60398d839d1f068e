"""Seeded, randomly initialised PyTorch models, and how to feed and export each."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

SEED = 0
VOCAB = 4000
SEQ = 128

Inputs = dict[str, Tensor]


@dataclass(frozen=True)
class Spec:
    """How to build one model, feed it and export it."""

    build: Callable[[], nn.Module]
    inputs: Callable[[int], Inputs]  # Takes the batch size.
    outputs: tuple[str, ...]
    batch: int = 1
    # Non-empty selects the legacy (TorchScript) exporter at opset 17.
    dynamic_axes: dict[str, dict[int, str]] = field(default_factory=dict)
    # A second data set of another shape, for models with dynamic axes.
    other_inputs: Callable[[], Inputs] | None = None


class Encoder(nn.Module):
    """Gives a BERT model a tensors-only signature."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
        out = self.model(input_ids=input_ids, attention_mask=attention_mask)
        return out.last_hidden_state, out.pooler_output


class Decoder(nn.Module):
    """Gives a causal language model a tensors-only signature, without a cache."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.model(input_ids=input_ids, attention_mask=attention_mask, use_cache=False).logits


class ImageClassifier(nn.Module):
    """Gives a transformers image classifier a tensors-only signature."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        return self.model(pixel_values=x).logits


class Lstm(nn.Module):
    """Two LSTM layers and a per-step linear head."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(128, 256, num_layers=2, batch_first=True)
        self.head = nn.Linear(256, 10)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0])


def mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 10))


def resnet18() -> nn.Module:
    import torchvision

    return torchvision.models.resnet18(weights=None)


def mobilenet_v2() -> nn.Module:
    import torchvision

    return torchvision.models.mobilenet_v2(weights=None)


def bert(**overrides: object) -> nn.Module:
    from transformers import BertConfig, BertModel

    config = BertConfig(
        vocab_size=VOCAB,
        hidden_size=384,
        num_hidden_layers=6,
        num_attention_heads=12,
        intermediate_size=1536,
        **overrides,
    )
    return Encoder(BertModel(config))


def gpt2(**overrides: object) -> nn.Module:
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(
        vocab_size=VOCAB,
        n_positions=SEQ,
        n_embd=256,
        n_layer=4,
        n_head=4,
        bos_token_id=0,
        eos_token_id=0,
        use_cache=False,
        **overrides,
    )
    return Decoder(GPT2LMHeadModel(config))


def llama() -> nn.Module:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=VOCAB,
        hidden_size=256,
        intermediate_size=688,
        num_hidden_layers=4,
        num_attention_heads=8,
        num_key_value_heads=4,
        max_position_embeddings=SEQ,
        use_cache=False,
    )
    return Decoder(LlamaForCausalLM(config))


def vit_tiny() -> nn.Module:
    from transformers import ViTConfig, ViTForImageClassification

    config = ViTConfig(
        hidden_size=192,
        num_hidden_layers=12,
        num_attention_heads=3,
        intermediate_size=768,
        num_labels=1000,
    )
    return ImageClassifier(ViTForImageClassification(config))


def images(batch: int) -> Inputs:
    return {"x": torch.randn(batch, 3, 224, 224)}


def steps(batch: int, seq: int = 64) -> Inputs:
    return {"x": torch.randn(batch, seq, 128)}


def tokens(batch: int, seq: int = SEQ) -> Inputs:
    """Random tokens whose last eighth is padding, so that the mask matters."""
    mask = torch.ones(batch, seq, dtype=torch.int64)
    mask[:, seq - seq // 8 :] = 0
    return {"input_ids": torch.randint(VOCAB, (batch, seq)), "attention_mask": mask}


BATCH_SEQ = {0: "batch", 1: "sequence"}
BERT_OUTPUTS = ("last_hidden_state", "pooler_output")

SPECS: dict[str, Spec] = {
    "mlp": Spec(mlp, lambda n: {"x": torch.randn(n, 784)}, ("logits",), batch=64),
    "resnet18": Spec(resnet18, images, ("logits",)),
    # BatchNorm correctly folded into the Convs.
    "resnet18_legacy_dynamic": Spec(
        resnet18,
        images,
        ("logits",),
        dynamic_axes={"x": {0: "batch"}, "logits": {0: "batch"}},
        other_inputs=lambda: images(2),
    ),
    "mobilenet_v2": Spec(mobilenet_v2, images, ("logits",)),
    "bert": Spec(bert, tokens, BERT_OUTPUTS),
    "gpt2": Spec(gpt2, tokens, ("logits",)),
    "llama": Spec(llama, tokens, ("logits",)),
    "vit_tiny": Spec(vit_tiny, images, ("logits",)),
    "lstm": Spec(Lstm, steps, ("logits",), batch=8),
    # The dynamo exporter of torch 2.10 unrolls the recurrence; this one keeps the LSTM op.
    "lstm_legacy_dynamic": Spec(
        Lstm,
        steps,
        ("logits",),
        batch=8,
        dynamic_axes={"x": BATCH_SEQ, "logits": BATCH_SEQ},
        other_inputs=lambda: steps(3, 20),
    ),
    "bert_legacy_dynamic": Spec(
        bert,
        tokens,
        BERT_OUTPUTS,
        dynamic_axes={
            "input_ids": BATCH_SEQ,
            "attention_mask": BATCH_SEQ,
            "last_hidden_state": BATCH_SEQ,
            "pooler_output": {0: "batch"},
        },
        other_inputs=lambda: tokens(3, 40),
    ),
}


@torch.no_grad()
def perturb(model: nn.Module, spec: Spec) -> None:
    """Move biases, norm scales and BatchNorm statistics off their neutral values.

    The statistics are measured on random inputs and then jittered. Purely random ones
    would let the input's influence vanish with depth and hide errors in early layers.
    """
    for name, param in model.named_parameters():
        if "bias" in name.rpartition(".")[2]:
            param.normal_(0.0, 0.1)
        elif param.ndim == 1:
            param.uniform_(0.75, 1.25)

    norms = [m for m in model.modules() if isinstance(m, nn.BatchNorm2d)]
    if not norms:
        return
    momenta = [norm.momentum for norm in norms]
    for norm in norms:
        norm.momentum = 1.0
    model.train()(*spec.inputs(4).values())
    for norm, momentum in zip(norms, momenta, strict=True):
        norm.momentum = momentum
        norm.running_mean += 0.05 * norm.running_var.sqrt() * torch.randn_like(norm.running_mean)
        norm.running_var *= torch.empty_like(norm.running_var).uniform_(0.9, 1.1)


def instantiate(spec: Spec) -> tuple[nn.Module, Inputs]:
    """Return the model in evaluation mode and its inputs, the same on every call."""
    torch.manual_seed(SEED)
    model = spec.build()
    perturb(model, spec)
    return model.eval(), spec.inputs(spec.batch)

"""The models that are trained beside PyTorch: each takes labels and returns its loss."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

import models
from models import Inputs


class WithLoss(nn.Module):
    """Ends a model in cross-entropy. Its parameters' names gain the prefix `net.`."""

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, *inputs: Tensor) -> Tensor:
        *features, labels = inputs
        logits = self.net(*features)
        return functional.cross_entropy(logits.reshape(-1, logits.shape[-1]), labels.reshape(-1))


class PooledClassifier(nn.Module):
    """A linear head on an encoder's pooled output."""

    def __init__(self, encoder: nn.Module, width: int, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(width, classes)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.head(self.encoder(input_ids, attention_mask)[1])


def bert_classifier() -> nn.Module:
    # PyTorch gives the padding token's embedding no gradient, which ONNX has no way to say.
    encoder = models.bert(hidden_dropout_prob=0, attention_probs_dropout_prob=0, pad_token_id=None)
    return PooledClassifier(encoder, width=384, classes=10)


@dataclass(frozen=True)
class Task:
    build: Callable[[], nn.Module]
    classes: int
    batch: int = 8
    # A language model has a label for each token.
    label_axes: tuple[int, ...] = ()


TASKS = {
    "mlp": Task(models.mlp, classes=10, batch=64),
    "resnet18": Task(models.resnet18, classes=1000),
    "bert": Task(bert_classifier, classes=10),
    "gpt2": Task(
        lambda: models.gpt2(resid_pdrop=0, embd_pdrop=0, attn_pdrop=0),
        classes=models.VOCAB,
        label_axes=(models.SEQ,),
    ),
}


def instantiate(name: str) -> tuple[nn.Module, Inputs]:
    """Return the model in training mode and one batch, the same on every call."""
    task, spec = TASKS[name], models.SPECS[name]
    torch.manual_seed(models.SEED)
    net = task.build()
    models.perturb(net, spec)
    labels = torch.randint(task.classes, (task.batch, *task.label_axes))
    return WithLoss(net).train(), {**spec.inputs(task.batch), "labels": labels}

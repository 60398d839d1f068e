#!/usr/bin/env python3
"""Make backend-test folders of models from the wild. Pretrained ones come from Hugging Face."""

import sys
from functools import partial

import export_models
import wild_architectures
import wild_published

EXPORTERS: dict[str, dict[str, object]] = {"legacy": export_models.LEGACY, "dynamo": {}}


def makers() -> dict[str, export_models.Maker]:
    return {
        **{
            f"{name}_{exporter}": partial(export_models.export_with_outputs, spec, options)
            for exporter, options in EXPORTERS.items()
            for name, spec in wild_architectures.SPECS.items()
        },
        "minilm": partial(wild_published.minilm, "onnx/model.onnx", 1e-4),
        # A last-bit difference can move an activation to the next of its 256 levels, and that spreads.
        # ONNX Runtime differs from itself by 0.4 when its rewrites are on.
        "minilm_quantized": partial(wild_published.minilm, "onnx/model_quantized.onnx", 0.6),
        "distilgpt2": wild_published.distilgpt2,
        "whisper_tiny": wild_published.whisper,
        "faster_rcnn": wild_published.faster_rcnn,
        **{
            path.stem: partial(wild_published.light, path)
            for path in sorted(wild_published.LIGHT.glob("*.onnx"))
        },
    }


if __name__ == "__main__":
    parser = export_models.folder_parser(__doc__)
    sys.exit(export_models.make_folders(parser, makers()))

"""Random nodes for each op. Importing the package fills `draw.RECIPES`."""

from draws import control_flow, elementwise, images, layers, opset29, shapes, signals

__all__ = ["control_flow", "elementwise", "images", "layers", "opset29", "shapes", "signals"]

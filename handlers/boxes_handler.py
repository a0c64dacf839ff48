"""TorchServe's entry point for boxes. It takes the one class that this file defines."""

from plumeline.serving.torchserve.handler import Handler


class BoxHandler(Handler):
    task = "boxes"

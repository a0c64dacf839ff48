"""TorchServe's entry point for masks. It takes the one class that this file defines."""

from plumeline.serving.torchserve.handler import Handler


class MaskHandler(Handler):
    task = "masks"

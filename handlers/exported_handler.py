"""TorchServe's entry point in an exported archive. It takes the one class that this file defines."""

from plumeline.serving.torchserve.exported import ExportedHandler


class SmokeHandler(ExportedHandler):
    pass

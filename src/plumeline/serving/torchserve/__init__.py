"""The runtime that serves predictions: TorchServe, its Java process, its archives and our handler."""

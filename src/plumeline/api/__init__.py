"""The front door: the HTTP API in front of TorchServe."""

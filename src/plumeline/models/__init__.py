"""The models: one definition each, which can be read without PyTorch."""

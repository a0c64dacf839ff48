"""TorchServe's process, client and archives, and the rollout that drives them."""

"""A serving node: the versions that are loaded, and the rollout that follows the registry."""

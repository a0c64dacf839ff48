"""A model's life, step by step: train, evaluate, pin, promote and roll back."""

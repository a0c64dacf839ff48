"""Other people's ONNX detectors: checking one, and giving it the input and output of our own graphs."""

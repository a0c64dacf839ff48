"""The predictor that handlers, evaluation and the pyfunc share."""

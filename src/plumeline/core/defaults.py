"""Defaults that the command line shows in its help, before it has imported what uses them."""

API_PORT = 8080
MLFLOW_PORT = 5000
DASHBOARD_PORT = 8501
GATE_MARGIN = 0.02
GATE_WIDE_MARGIN = 0.1
GATE_LATENCY_MS = 500

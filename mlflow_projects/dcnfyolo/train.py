"""Train and register a dcnfyolo version. `mlflow run` and torchrun both start here."""

import sys
from pathlib import Path

# In a checkout, train with that commit's code, whether or not Plumeline is installed.
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "src"))

from plumeline.cli.project import run_project

if __name__ == "__main__":
    run_project("dcnfyolo")

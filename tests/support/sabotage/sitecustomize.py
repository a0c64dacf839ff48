"""On PYTHONPATH, makes a worker's engine misbehave while a file in PYTHON_TEST_SABOTAGE says so.

`no-load` fails each new engine. `broken-PID`, `stuck-PID` and `slow-PID` are for one worker.
Each worker that has run its engine leaves its PID in `ran/`.
"""

import os
import sys
import threading
from pathlib import Path

if any("model_service_worker" in argument for argument in sys.orig_argv):
    from plumeline.inference.openvino_engine import OpenVinoEngine

    folder, run = Path(os.environ["PYTHON_TEST_SABOTAGE"]), OpenVinoEngine.run

    def sabotaged(engine, inputs):
        if (folder / "no-load").exists() and not engine._requests:
            (folder / "load-failed").touch()
            raise RuntimeError("CUDA out of memory")
        if (folder / f"broken-{os.getpid()}").exists():
            raise RuntimeError("CUDA error: an illegal memory access was encountered")
        if (folder / f"stuck-{os.getpid()}").exists():
            threading.Event().wait()
        while (folder / f"slow-{os.getpid()}").exists():
            pass
        (folder / "ran" / str(os.getpid())).touch()
        return run(engine, inputs)

    OpenVinoEngine.run = sabotaged

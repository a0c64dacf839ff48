"""Ultralytics' stream predictor: python -m benchmarks.peers.stream_yolo EXPORT URL STRIDE"""

import sys

from benchmarks.peers.yolo import ultralytics

if __name__ == "__main__":
    exported, url, stride = sys.argv[1:]
    model = ultralytics.YOLO(exported, task="detect")
    for _ in model.predict(url, stream=True, vid_stride=int(stride), verbose=False):
        print("looked", flush=True)

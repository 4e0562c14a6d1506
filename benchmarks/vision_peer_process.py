"""HeinSight 4's side of vision_peer.py. It runs in the peer's own environment."""

import pickle
import sys
import time
from importlib.resources import files

import torch
from heinsight.heinsight import HeinSight
from ultralytics import settings


def look(peer, pixels, threads):
    """Its two steps as it runs them itself, without its drawing and its turbidity figures."""
    torch.set_num_threads(threads)  # Ultralytics chooses its own number at the first call.
    frame = pixels[..., ::-1].copy()  # It expects OpenCV's order of colours.
    peer.clear_cache()
    start = time.perf_counter()
    found = peer.find_vial(frame)
    middle = time.perf_counter()
    vial = peer.crop_rectangle(frame, peer.vial_location) if found else frame
    *_, phases = peer.content_detection(vial)
    return middle - start, time.perf_counter() - middle, phases.split()


if __name__ == "__main__":
    answers = sys.stdout.buffer
    settings.update(sync=False)
    models = files("heinsight.models")
    peer = HeinSight(str(models / "best_vessel.pt"), str(models / "best_content.pt"))
    while request := pickle.load(sys.stdin.buffer):
        pickle.dump(look(peer, *request), answers)
        answers.flush()

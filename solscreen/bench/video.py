"""Frames of a video file, by their time."""

import math
import os
from pathlib import Path

import cv2

from solscreen.errors import BadInput

SUFFIXES = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts")
_RUN_UP_S = 2.0
"""A seek is only as exact as the frame rate is steady, so it aims this much early."""


def is_video(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES


class Video:
    def __init__(self, file: Path) -> None:
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # The errors below say enough.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_FATAL)
        self._file = file.resolve()  # Or FFmpeg takes a name with a colon for an address.
        self._now_s = 0.0
        self._rewind()
        rate, frames = map(self._capture.get, (cv2.CAP_PROP_FPS, cv2.CAP_PROP_FRAME_COUNT))
        if rate <= 0 or self._now_s == math.inf:
            raise BadInput("the video is damaged, or in a form that cannot be read")
        self._frame_s, self.length_s = 1 / rate, max(frames, 1) / rate
        self._indexed = frames > 0  # A browser's recording has no index, and states no length.
        while not self._indexed and self._advance():
            self.length_s = self._now_s + self._frame_s

    def frame_at(self, time_s: float) -> bytes | None:
        """Upright, as a JPEG: the frame that shows then. None if the video has ended."""
        if time_s < self._now_s or (self._indexed and time_s > self._now_s + 2 * _RUN_UP_S):
            self._go_before(time_s)
        while self._now_s + self._frame_s <= time_s + 1e-6:
            if not self._advance():
                return None
        read, pixels = self._capture.retrieve()
        if not read:
            return None
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()

    def _go_before(self, time_s: float) -> None:
        run_up_s = _RUN_UP_S
        while self._indexed and run_up_s < time_s:
            self._capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * (time_s - run_up_s))
            if self._advance() and self._now_s <= time_s:
                return
            run_up_s *= 4
        self._rewind()

    def _rewind(self) -> None:
        self._capture = cv2.VideoCapture(str(self._file), cv2.CAP_FFMPEG)
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        self._advance()

    def _advance(self) -> bool:
        if not self._capture.grab():
            self._now_s = math.inf
            return False
        self._now_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        return True

"""Each contender as a function that makes a new `apply`. The peers run at their defaults."""

import importlib.util

import cv2

import moseg

DISK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def cleaned(subtractor):
    """Drop shadows and specks, as users of these subtractors do. No moseg code runs in a peer's time."""

    def apply(frame):
        mask = cv2.threshold(subtractor.apply(frame), 127, 255, cv2.THRESH_BINARY)[1]
        return cv2.morphologyEx(cv2.medianBlur(mask, 5), cv2.MORPH_CLOSE, DISK)

    return apply


def subsense():
    import pybgs

    return pybgs.SuBSENSE().apply


CONTENDERS = {
    "moseg, live": lambda: moseg.Segmenter().apply,
    "MOG2": lambda: cleaned(cv2.createBackgroundSubtractorMOG2()),
    "KNN": lambda: cleaned(cv2.createBackgroundSubtractorKNN()),
} | ({"SuBSENSE": subsense} if importlib.util.find_spec("pybgs") else {})

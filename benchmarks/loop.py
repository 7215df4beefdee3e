"""The plain OpenCV program that `moseg segment --masks` is timed against: loop.py VIDEO FOLDER"""

import itertools
import sys

import cv2

capture, subtractor = cv2.VideoCapture(sys.argv[1]), cv2.createBackgroundSubtractorMOG2()
for number in itertools.count(1):
    if (frame := capture.read()[1]) is None:
        break
    mask = cv2.threshold(subtractor.apply(frame), 127, 255, cv2.THRESH_BINARY)[1]
    cv2.imwrite(f"{sys.argv[2]}/bin{number:06d}.png", mask)

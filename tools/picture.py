"""Draws the README's picture from the demo clip: python tools/picture.py docs/results.jpg"""

import itertools
import sys

import cv2
import numpy as np

import moseg
from moseg.cli.segment import DEMO
from moseg.outputs.overlay import draw

with moseg.segment(DEMO) as run:
    frame = next(itertools.islice(run, 170, None))
    mask = cv2.cvtColor(frame.mask, cv2.COLOR_GRAY2BGR)
    cv2.imwrite(sys.argv[1], np.hstack([draw(frame.image, frame.mask), mask, run.background]))

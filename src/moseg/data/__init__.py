"""Data for training and scoring: still photos, composites made of them, and labelled videos."""

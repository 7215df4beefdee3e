"""Scoring masks against ground truth, by the rules of CDnet 2014."""

"""MUSTAN (Pokala et al., 2024) and its single-frame baselines."""

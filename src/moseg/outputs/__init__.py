"""Writing results: masks, overlay videos and images."""

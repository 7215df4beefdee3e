"""Many videos in one run. Each is a job with a folder of its own, so a rerun does only what is missing."""

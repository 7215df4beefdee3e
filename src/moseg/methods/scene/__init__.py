"""The default method: a network compares each frame with a remembered scene, and guards what that learns."""

"""The default method: a network compares each frame with a remembered scene, and its mask guards that memory."""

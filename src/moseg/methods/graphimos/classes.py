"""The classes of COCO that can move. Furniture, food and the like are never proposed."""

# fmt: off
CLASSES = (
    "person",
    "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat",
    "bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe",
    "backpack", "umbrella", "handbag", "suitcase",
    "frisbee", "skis", "snowboard", "sports ball", "kite", "skateboard", "surfboard",
)
# fmt: on

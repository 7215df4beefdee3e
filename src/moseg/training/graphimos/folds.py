"""CDnet 2014's four folds of unseen videos, from BSUV-Net 2.0, and the paper's Table 1."""

_FOLDS = {
    "S1": "highway badminton blizzard fountain02 overpass sofa port_0_17fps bridgeEntry busyBoulvard "
    "continuousPan copyMachine corridor lakeSide turbulence0",
    "S2": "pedestrians traffic skating boats fountain01 winterDriveway tramCrossroad_1fps tramStation "
    "winterStreet intermittentPan busStation library turbulence1",
    "S3": "office boulevard wetSnow canoe abandonedBox parking tunnelExit_0_35fps fluidHighway "
    "zoomInZoomOut cubicle peopleInShade diningRoom turbulence2",
    "S4": "PETS2006 sidewalk snowFall fall streetLight tramstop turnpike_0_5fps streetCornerAtNight "
    "twoPositionPTZCam backdoor bungalows park turbulence3",
}
FOLD_OF = {video: fold for fold, videos in _FOLDS.items() for video in videos.split()}

# Training, validation and test.
EXPERIMENTS = (
    (("S2", "S3"), "S1", "S4"),
    (("S1", "S3"), "S4", "S2"),
    (("S2", "S3"), "S4", "S1"),
    (("S1", "S2"), "S4", "S3"),
)

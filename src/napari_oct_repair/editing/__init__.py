"""What the user changed in a repair, and which results are current. Nothing here needs Qt or napari."""

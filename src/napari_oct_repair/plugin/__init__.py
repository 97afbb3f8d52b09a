"""What napari reads through this plugin: files and samples."""

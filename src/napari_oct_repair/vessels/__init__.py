"""The vessel mask of an angiogram, and its measures."""

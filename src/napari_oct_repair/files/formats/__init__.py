"""One module for each file format. Its `open_planes(path)` reads the header and says how to decode a plane."""

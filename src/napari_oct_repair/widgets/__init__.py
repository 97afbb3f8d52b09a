"""The napari widgets: state and signals, no algorithm. Importing them does not import torch."""

"""Bulk-motion stripes in angiograms."""

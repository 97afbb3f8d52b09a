"""Vessel shadows in B-scans."""

"""Geometry for the pictures, which templates write as SVG."""

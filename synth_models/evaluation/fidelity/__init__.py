"""Paths beside real windows: whether they look alike, copy them, and can stand in for them."""

"""Pose from depth by graph reasoning (Song and Kang, 2021)."""

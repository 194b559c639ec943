"""Motion files in: whatever their format, they become recordings of 21 joints."""

from .recordings import Motion, Recording, motion_files, read_motion

__all__ = ["Motion", "Recording", "motion_files", "read_motion"]

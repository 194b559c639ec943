"""The skeleton, its kinematics and solver, cameras, motion files and the pose prior."""

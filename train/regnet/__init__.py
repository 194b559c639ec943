"""RegNet: 2D and root-relative 3D joints from a crop."""

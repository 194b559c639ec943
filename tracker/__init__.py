"""All inference on real input."""

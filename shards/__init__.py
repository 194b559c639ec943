"""The dataset format: write, read, index, verify and show."""

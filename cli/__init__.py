"""The handforge command."""

"""Pictures in and out, colour, backgrounds, compositing and drawing."""

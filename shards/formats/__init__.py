"""Other people's layouts, for `import` and `export`."""

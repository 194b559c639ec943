"""The scene record and what it is made of: the hand mesh, skin and light."""

"""GeoConGAN: make renders look like photos without moving the hand."""

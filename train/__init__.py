"""Training: one loop, the networks that it trains, and their scores."""

"""What files take from each other, and what a change does to that."""

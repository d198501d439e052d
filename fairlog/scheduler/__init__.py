"""State, `apply` and `decide`, all pure, and one thin service loop around them."""

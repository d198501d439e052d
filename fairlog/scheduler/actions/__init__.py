"""The rules. Each looks at the state, makes decisions, and changes the state only by applying them."""

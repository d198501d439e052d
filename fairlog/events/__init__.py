"""The event types, their stored form, and the log that holds them."""

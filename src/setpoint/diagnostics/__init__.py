"""Where a value came from, and what is wrong with it."""

"""Changes a field of an instance so that its class's own code, such as `__post_init__`, applies once."""

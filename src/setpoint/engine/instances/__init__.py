"""Changes a field of an instance so that its class's own code, such as `__post_init__`, applies once.

While a default factory runs, the `__init__` of its field's classes notes its arguments. A change starts from the
instance's fields, and decoding puts the arguments back in the place of the untouched ones. Where that cannot be done,
the last stage tries the class on the side, and may refuse the change.
"""

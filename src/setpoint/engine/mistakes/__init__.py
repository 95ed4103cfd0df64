"""The wording of mistakes, and the search for likely ones. A launch imports each part when it first needs it."""

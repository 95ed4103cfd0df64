"""The wording of what decoding and construction find. A load that has no mistake does not import it."""

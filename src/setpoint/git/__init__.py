"""Reads git checkouts, without running what their settings name and without writing to them."""

"""Reads the tuned defaults in rocPRIM's C++ headers."""

"""Holds the commands of a project's scripts and pages to the programs that they start."""

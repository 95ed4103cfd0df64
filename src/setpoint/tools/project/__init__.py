"""Checks a whole repository's configs, with no flags and without importing its code.

`survey` sorts a folder's files, `programs` reads what Python files tell Hydra, and `trees` groups files into trees.
`Project` then gives each config one `ConfigLoad`, a load with its findings. For a Hydra file, `compositions` picks that
load. `checker` reports the findings, `baseline` leaves out those of an older commit, and `effects` repeats each load on
a git `Revision`. `declared` holds configs to the source, and `launches` holds commands to their programs.

Every question about source has three answers: yes, no and unknown. Only a certain no is an error.
"""

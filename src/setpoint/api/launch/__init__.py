"""Starting a program: its command line, its run folder, and going on in an earlier one.

- `runs.launch_identity` says which processes are one launch, and which launch returns to a run. `runs.rendezvous` finds
  the others through files. A seeded property holds both.
- `run_folders` chooses the folder, and `runs.locks` holds it.
- `resumption` gives what a resume starts from, and `resume_checks` what it refuses. For that, a load notes each answer
  from outside its files in `RunPlace.answers`.
- `runs.exits` tells how the run ended. It replaces no handler and no function.
"""

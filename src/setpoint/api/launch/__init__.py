"""Starting a program: its command line, its run folder, and going on in an earlier one."""

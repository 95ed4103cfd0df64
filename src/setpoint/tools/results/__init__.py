"""The results of runs: finding them, comparing their settings, and showing them as tables and plots.

`listing` reads folders into rows, and a sweep makes the same rows from its plan. `scoring` says what stands for a run,
and `groups` joins the rows of several seeds. `commands/result_views.py` shows them for both commands.
"""

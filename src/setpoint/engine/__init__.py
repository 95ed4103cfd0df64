"""From layers of undecoded nodes to the program's own object.

`loader` runs the stages: `merge`, `tuning`, `decode` and `construct`. No stage holds the loader, so calls go only down.
`parts` runs them on a part of a config, and `api.saving.reruns` on a saved text, to prove that it loads back.

A stage adds to a copy of the earlier stage's `Report` and `Notes`. Work whose findings may not count, such as trying a
member of a union, gets a trial report.

A `Cache` serves loads that differ little. A sweep's points merge their files once, unless their dialect's layers depend
on the overrides. A section that several loads have as the same node is decoded and encoded once. A section is not
cached if it has a reference, a target, a finding, a factory's result or a mutable object, or if its config has declared
secrets.
"""

"""The editor's view of the project checker.

It has no rules of its own. A `ProjectSession` runs the checker over `EditedFiles`, in which unsaved texts lie over the
disk. The checker asks each costly question through a `Memo`, and the server's memo notes the files behind each answer:

- After a change to a config or a script, it forgets the parse, and the loads and commands that read it.
- After a change to code, requirements or settings, it also forgets all that depends on `SOURCE`, since a word in any
  file may excuse a key. Other files stay parsed.
- After a change to the list of files, it also forgets all that depends on `LISTING`.

`first_look` repeats one file's load beside the last whole check. `settle` repeats the whole check, mostly from the
memo, and newer input interrupts it at a `Memo.pause`. A seeded property holds it to a fresh `check`. So an answer that
is kept must read files through the workspace, name its other inputs, and not depend on the order of the files.

One thread, the `Worker`, does all of that. `config_view` and `command_view` say what stands at a point, and `outline`
finds the cursor's key in text that does not parse. Only `protocol` and `documents` know the protocol.
"""

"""What is secret, and how it is masked. It imports nothing else of setpoint, so every output can pass it.

Other packages only hand it keys and texts.

- A `Redactor` holds a load's secrets, and each stage adds to a fork of it. Messages are worded at the end, when all
  secrets are known.
- A `CredentialFinder` finds the secrets that nobody declared, once something is shown or stored.
- A `Mask` keeps a run's secrets out of its logs and records.
- A `Scrubber` masks known texts inside other text, for all three.
- `saved` chooses what a saved config has in a secret's place.
"""

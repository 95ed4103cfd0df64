"""What is secret, and how it is masked. It imports nothing else of setpoint, so every output can pass it."""

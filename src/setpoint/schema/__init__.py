"""What a program's types say about its settings."""

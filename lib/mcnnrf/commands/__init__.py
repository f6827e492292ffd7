"""One module per command. Heavy imports wait until `run`, so that `--help` is instant."""

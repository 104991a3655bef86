"""The `causal-harm` command. Its modules import the heavy libraries inside functions, so that `--help` is quick."""

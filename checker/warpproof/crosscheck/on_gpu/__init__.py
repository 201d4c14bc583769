"""The trials of `--backend cuda`."""

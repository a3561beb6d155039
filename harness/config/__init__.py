"""datasets.toml and experiment files, as frozen and validated objects."""

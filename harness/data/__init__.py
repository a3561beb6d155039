"""Sources, to a hashed snapshot, to features, to splits."""

"""One file per command, each a short story told in calls to the other folders."""

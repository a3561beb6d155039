"""OpenML as a source: fetched once, in a child process, and kept for runs with no network."""

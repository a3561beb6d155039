"""Local files and scikit-learn's bundled datasets, each read into a table."""

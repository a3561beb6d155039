"""Nested cross-validation: pure steps in workers, and one driver that proposes and records."""

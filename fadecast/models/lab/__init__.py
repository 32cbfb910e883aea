"""Accelerated tests: which units form a test, and what the tests say of life at the conditions of use."""

"""Demand, plans and cases."""

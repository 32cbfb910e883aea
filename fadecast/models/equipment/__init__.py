"""The mathematics of many devices together: a unit as their sum, and lots and sites against their peers."""

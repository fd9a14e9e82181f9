"""The generators, their contract (base.py) and their names (registry.py)."""

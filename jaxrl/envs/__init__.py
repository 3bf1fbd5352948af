"""Environments: finding them by name, and adapting them to what agents expect."""

"""Flags to calls, tables and error messages. Modules here import heavy things only when run."""

"""Entities, the order of systems, stores, events and history. Nothing here knows about cloth."""

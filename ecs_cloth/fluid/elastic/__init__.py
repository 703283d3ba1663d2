"""Solids of particles (Peer et al. 2018)."""

"""Packs, and the places they travel through."""

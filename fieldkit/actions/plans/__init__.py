"""Importing and editing racks' plans, rack types and procedures."""

"""Checking projects and documents, and recovering from damage."""

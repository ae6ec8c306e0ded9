"""Redfish over HTTP, read only: the client, and simulated BMCs for practice."""

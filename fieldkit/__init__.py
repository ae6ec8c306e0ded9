"""Procedures, measurements, labels and sign-offs for moving liquid-cooled GPU racks."""

__version__ = "0.2.0"

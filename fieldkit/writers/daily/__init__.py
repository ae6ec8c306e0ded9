"""The daily report as a PDF."""

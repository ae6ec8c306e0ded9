"""Drawing and signing PDFs."""

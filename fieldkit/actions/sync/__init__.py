"""One sync with one place: packs in, packs out, then attachments both ways."""

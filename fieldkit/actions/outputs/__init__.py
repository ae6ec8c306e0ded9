"""Sign-offs, exports, labels, the programme and the board."""

"""One network that finds a lesion in a photo, looks closely, and says what it sees."""

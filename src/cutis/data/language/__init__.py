"""The grammar of pathology reports. Its words all come from a vocabulary file."""

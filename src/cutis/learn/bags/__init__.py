"""What the learners on bags of instances share."""

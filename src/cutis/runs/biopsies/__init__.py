"""What an evaluation on biopsies scores beside their terms."""

"""CSV and TSV, as programs and people write them."""

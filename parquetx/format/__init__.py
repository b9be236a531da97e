"""The file's vocabulary: schemas, logical types and the footer."""

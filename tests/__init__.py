"""A regular package, so that it comes before any installed one of the same name."""

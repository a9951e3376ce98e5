description: Compares two answers to one case, and says which serves a goal better.
permission: read-only

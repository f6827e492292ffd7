"""The answer to each question, and the checks on it. Nothing here needs a network to answer."""

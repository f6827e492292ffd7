"""A user's file to a DataFrame: formats, numbers and ids."""

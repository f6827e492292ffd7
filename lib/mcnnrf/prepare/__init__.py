"""scikit-learn transformers that are fitted on training rows only."""
